/** How long a thread still needs for some steps. It lies in shared memory, so another thread can look at any time. */
export class Countdown {
  readonly memory: SharedArrayBuffer
  readonly #msLeft: Float64Array
  #steps = 0
  #totalMs = 0
  #longestMs = 0

  constructor(memory = new SharedArrayBuffer(Float64Array.BYTES_PER_ELEMENT)) {
    this.memory = memory
    this.#msLeft = new Float64Array(memory)
  }

  /** 0 until there is anything to go by. */
  get msLeft(): number {
    return this.#msLeft[0]!
  }

  /** The longest step is left out, since one of them indexes all of the base. */
  time<Result>(stepsAfter: number, step: () => Result): Result {
    const began = performance.now()
    const result = step()
    const ms = performance.now() - began
    this.#totalMs += ms
    this.#longestMs = Math.max(this.#longestMs, ms)
    if (++this.#steps > 1) this.#msLeft[0] = (stepsAfter * (this.#totalMs - this.#longestMs)) / (this.#steps - 1)
    return result
  }
}
