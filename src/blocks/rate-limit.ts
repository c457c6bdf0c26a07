import { BLOCK_SIZE } from '../content/limits.ts'

const BURST_SECONDS = 0.2
const TURN_SECONDS = 0.05

/** A cap that all threads share. */
export interface SharedRateLimit {
  bytesPerSecond: number
  /** One number: when all that has been charged will have been paid for, in nanoseconds. */
  paidAt: BigInt64Array
}

export function shareRateLimit(bytesPerSecond: number): SharedRateLimit {
  const paidAt = new BigInt64Array(new SharedArrayBuffer(8))
  paidAt[0] = process.hrtime.bigint()
  return { bytesPerSecond, paidAt }
}

/** A token bucket that may go into debt, which whoever comes next waits off. */
export class RateLimit {
  /** The most that should go in one write, so that a low cap gives every sender a steady trickle. */
  readonly turn: number
  readonly #burst: number
  readonly #bytesPerNs: number
  readonly #paidAt: BigInt64Array

  constructor({ bytesPerSecond, paidAt }: SharedRateLimit) {
    this.#burst = Math.max(BLOCK_SIZE, bytesPerSecond * BURST_SECONDS)
    this.turn = bytesPerSecond * TURN_SECONDS
    this.#bytesPerNs = bytesPerSecond / 1e9
    this.#paidAt = paidAt
  }

  /** Bytes that may go now. */
  get available(): number {
    if (this.#burst === Infinity) return Infinity
    return Math.min(this.#burst, Number(process.hrtime.bigint() - Atomics.load(this.#paidAt, 0)) * this.#bytesPerNs)
  }

  /** Joins the queue, and returns how many milliseconds it is until these bytes may go. */
  reserve(bytes: number): number {
    if (this.#burst === Infinity) return 0
    const waitMs = -this.available / this.#bytesPerNs / 1e6
    this.charge(bytes)
    return waitMs
  }

  /** A negative amount is a refund. */
  charge(bytes: number): void {
    if (this.#burst === Infinity) return
    const earliest = process.hrtime.bigint() - this.#nanosecondsFor(this.#burst)
    const paidAt = Atomics.load(this.#paidAt, 0)
    // Time beyond a burst is not saved up. If another thread has charged meanwhile, it has seen to that.
    if (paidAt < earliest) Atomics.compareExchange(this.#paidAt, 0, paidAt, earliest)
    Atomics.add(this.#paidAt, 0, this.#nanosecondsFor(bytes))
  }

  #nanosecondsFor(bytes: number): bigint {
    return BigInt(Math.round(bytes / this.#bytesPerNs))
  }
}
