import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import type { Socket } from 'node:net'
import { groupLedBy, type ProcessGroup } from './process-group.ts'

const KEPT_OUTPUT_LENGTH = 1000

export interface RunningHook {
  group: ProcessGroup
  /** Gives what went wrong, if anything did. What it started may run on. */
  exited: Promise<string | undefined>
}

/**
 * Starts a command from the settings in a process group of its own, with each fact in a variable such as
 * BCASTD_FOLLOW_TAG. Publishers choose some of the facts, so they never pass through a shell or the command line.
 */
export async function runHook([program = '', ...args]: string[], facts: Record<string, string>): Promise<RunningHook> {
  const run = randomUUID()
  const env: NodeJS.ProcessEnv = { ...process.env, BCASTD_FOLLOW_RUN: run }
  delete env.BCASTD_SECRET
  for (const [key, value] of Object.entries(facts)) env[`BCASTD_FOLLOW_${key.toUpperCase()}`] = value

  const child = spawn(program, args, { env, detached: true, stdio: ['ignore', 'ignore', 'pipe'] })
  // If the process is out of descriptors, the child has no streams and only an event says why.
  await once(child, 'spawn')
  let said = ''
  child.stderr.setEncoding('utf8').on('data', (text: string) => (said = (said + text).slice(-KEPT_OUTPUT_LENGTH)))
  // Neither it nor a server that it starts may keep a stopped daemon alive.
  child.unref()
  ;(child.stderr as Socket).unref()

  const exited = once(child, 'exit').then(([code, killedBy]) =>
    code === 0 ? undefined : `${program} ended with ${code ?? killedBy}: ${said.trim()}`,
  )
  return { group: groupLedBy(child.pid!, `BCASTD_FOLLOW_RUN=${run}`), exited }
}
