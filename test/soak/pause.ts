import { setTimeout as sleep } from 'node:timers/promises'

/** Ends early, and quietly, when the signal aborts. */
export const pause = (ms: number, signal: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => {})
