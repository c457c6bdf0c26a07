import { setImmediate } from 'node:timers/promises'

const SLICE_MS = 10

/**
 * Lets a long run of synchronous file calls share the event loop. For small files these cost a fraction of their
 * asynchronous forms.
 */
export class Pace {
  readonly #signal?: AbortSignal
  #sliceEnd = performance.now() + SLICE_MS

  constructor(signal?: AbortSignal) {
    this.#signal = signal
  }

  /** To be awaited between steps. */
  async step(): Promise<void> {
    if (performance.now() > this.#sliceEnd) {
      await setImmediate()
      this.#sliceEnd = performance.now() + SLICE_MS
    }
    this.#signal?.throwIfAborted()
  }
}
