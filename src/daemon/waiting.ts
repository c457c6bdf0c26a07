import { setTimeout as sleep } from 'node:timers/promises'
import { Scope } from '../content/scope.ts'
import { until } from '../mesh/waiting.ts'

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

/** Sleeps, or fails with the signal's own reason. */
export const pause = (ms: number, signal: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => signal.throwIfAborted())
