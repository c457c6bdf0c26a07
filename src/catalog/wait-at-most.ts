import { Scope } from '../content/scope.ts'

/** Waits for `work`, but no longer than `ms`. The work itself goes on. */
export async function waitAtMost(ms: number, signal: AbortSignal, work: Promise<unknown>): Promise<void> {
  signal.throwIfAborted()
  using scope = new Scope([signal], ms)
  await Promise.race([work, new Promise((resolve) => scope.signal.addEventListener('abort', resolve))])
  signal.throwIfAborted()
}
