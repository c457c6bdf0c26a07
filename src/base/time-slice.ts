import { setImmediate } from 'node:timers/promises'

const TURN_MS = 10

/**
 * Lets a long run of synchronous file calls share the event loop. For small files these cost a fraction of their
 * asynchronous forms.
 */
export class TimeSlice {
  readonly #signal?: AbortSignal
  #due = performance.now() + TURN_MS

  constructor(signal?: AbortSignal) {
    this.#signal = signal
  }

  /** To be awaited between steps. */
  async step(): Promise<void> {
    if (performance.now() > this.#due) {
      await setImmediate()
      this.#due = performance.now() + TURN_MS
    }
    this.#signal?.throwIfAborted()
  }
}
