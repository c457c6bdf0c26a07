import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import type { Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { OutputTail } from './output-tail.ts'
import { groupLedBy, type ProcessGroup } from './process-group.ts'

/** Its last words may come after its exit, but what it left in the background can keep the pipes open for good. */
const DRAIN_MS = 100

export interface RunningHook {
  group: ProcessGroup
  output: OutputTail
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

  const child = spawn(program, args, { env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] })
  // If the process is out of descriptors, the child has no streams and only an event says why.
  await once(child, 'spawn')
  const pipes = [child.stdout, child.stderr] as Socket[]
  // Neither it nor a server that it starts may keep a stopped daemon alive.
  for (const handle of [child, ...pipes]) handle.unref()

  const closed = new Promise((resolve) => child.once('close', resolve))
  const exited = once(child, 'exit').then(async ([code, killedBy]) => {
    await Promise.race([closed, sleep(DRAIN_MS)])
    if (code === 0) return undefined
    return killedBy ? `was killed by ${killedBy}` : `exited with ${code}`
  })
  return { group: groupLedBy(child.pid!, `BCASTD_FOLLOW_RUN=${run}`), output: new OutputTail(pipes), exited }
}
