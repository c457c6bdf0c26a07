import { setTimeout as sleep } from 'node:timers/promises'
import { BLOCK_SIZE } from '../content/limits.ts'

const BURST_SECONDS = 0.2

/** A token bucket that may go into debt: bytes are charged when they are known, and the next sender waits it off. */
export class RateLimit {
  readonly #bytesPerSecond: number
  readonly #burst: number
  #balance = 0
  #at = performance.now()

  constructor(bytesPerSecond: number) {
    this.#bytesPerSecond = bytesPerSecond
    this.#burst = Math.max(BLOCK_SIZE, bytesPerSecond * BURST_SECONDS)
  }

  /** Bytes that may go now. */
  get available(): number {
    if (this.#bytesPerSecond === Infinity) return Infinity
    const now = performance.now()
    this.#balance = Math.min(this.#burst, this.#balance + ((now - this.#at) / 1000) * this.#bytesPerSecond)
    this.#at = now
    return this.#balance
  }

  /** The most that should go in one write, so that a low cap gives a steady trickle and not rare bursts. */
  get burst(): number {
    return this.#burst
  }

  /** A negative amount is a refund. */
  charge(bytes: number): void {
    this.#balance = this.available - bytes
  }

  /** Charges at once and waits for the debt so far, so that senders go in the order they came. */
  async take(bytes: number): Promise<void> {
    this.charge(bytes)
    if (this.#balance < 0) await sleep((-this.#balance / this.#bytesPerSecond) * 1000, undefined, { ref: false })
  }
}
