import { spawn } from 'node:child_process'
import { once } from 'node:events'
import type { Socket } from 'node:net'
import { BcastdError } from '../../content/errors.ts'

const KEPT_OUTPUT_LENGTH = 1000

/**
 * Runs a command from the settings, with each fact in a variable such as BCASTD_FOLLOW_TAG. Publishers choose some of
 * the facts, so they never pass through a shell or the command line. The signal sends it SIGTERM.
 */
export async function runHook(
  [program = '', ...args]: string[],
  facts: Record<string, string>,
  signal: AbortSignal,
): Promise<void> {
  const env = { ...process.env }
  delete env.BCASTD_SECRET
  for (const [key, value] of Object.entries(facts)) env[`BCASTD_FOLLOW_${key.toUpperCase()}`] = value

  const child = spawn(program, args, { env, signal, stdio: ['ignore', 'ignore', 'pipe'] })
  // If the process is out of descriptors, the child has no streams and only an event says why.
  await once(child, 'spawn')
  let said = ''
  child.stderr.setEncoding('utf8').on('data', (text: string) => (said = (said + text).slice(-KEPT_OUTPUT_LENGTH)))
  // Neither it nor a server that it starts may keep a stopped daemon alive.
  child.unref()
  ;(child.stderr as Socket).unref()

  const [code, killedBy] = (await once(child, 'exit')) as [number | null, string | null]
  if (code !== 0) throw new BcastdError('failed', `${program} ended with ${code ?? killedBy}: ${said.trim()}`)
}
