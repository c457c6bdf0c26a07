import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { Scope } from './scope.ts'

/** Settles like `promise`, or rejects when `signal` aborts. The work behind the promise goes on. */
export function until<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason)
    if (signal.aborted) abort()
    // One signal often covers many calls at once, which is no leak.
    setMaxListeners(0, signal)
    signal.addEventListener('abort', abort)
    void promise.then(resolve, reject).then(() => signal.removeEventListener('abort', abort))
  })
}

export const untilAborted = (signal: AbortSignal): Promise<never> => until(new Promise<never>(() => {}), signal)

/** Fails after `ms`, whether or not the work heeds its signal. */
export async function withDeadline<Result>(
  parent: AbortSignal | undefined,
  ms: number,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  using scope = new Scope([parent], ms)
  return await until(work(scope.signal), scope.signal)
}

/** Waits for `work`, but no longer than `ms`. Running out of time is no failure. */
export async function waitAtMost(ms: number, signal: AbortSignal, work: Promise<unknown>): Promise<void> {
  using scope = new Scope([signal], ms)
  await until(work, scope.signal).catch((error: unknown) => {
    if (error !== scope.signal.reason) throw error
  })
  signal.throwIfAborted()
}

/** Sleeps, or fails with the signal's own reason. */
export const pause = (ms: number, signal: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => signal.throwIfAborted())
