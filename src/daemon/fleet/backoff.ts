import { Scope } from '../../base/scope.ts'
import { untilAborted } from '../../base/waiting.ts'

/** The pause between the rounds of a loop. A call to `wake` is never lost: it ends this pause, or else the next. */
export class Pause {
  #woken = new AbortController()

  wake(): void {
    this.#woken.abort()
  }

  /** Never fails. With no `ms`, only the signal or `wake` ends it. */
  async take(signal: AbortSignal, ms?: number): Promise<void> {
    using scope = new Scope([signal, this.#woken.signal], ms)
    await untilAborted(scope.signal).catch(() => {})
    this.#woken = new AbortController()
  }
}

const FIRST_RETRY_MS = 500
const MAX_RETRY_MS = 30_000
/** A hook may be as costly as loading a model. */
const MAX_HOOK_RETRY_MS = 5 * 60_000

/** Spread out, since a whole fleet tends to fail at the same moment. */
export const retryDelay = (failures: number, maxMs = MAX_RETRY_MS): number =>
  Math.min(maxMs, FIRST_RETRY_MS * 2 ** (failures - 1) * (1 + Math.random()))

export const hookRetryDelay = (failures: number): number => retryDelay(failures, MAX_HOOK_RETRY_MS)
