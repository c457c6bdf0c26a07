import { RangeSet } from '../base/range-set.ts'

/**
 * Decides when to stop waiting for a block to come round through the swarm, and to take it from whoever holds it.
 * That is so once blocks well past it have arrived, or once nothing arrives at all.
 */
export class Overdue {
  /** One past the highest block that has arrived. */
  frontier = 0
  /** The same, one period ago and two. */
  #earlier = 0
  #horizon = 0
  #turnedAt: number
  #arrivedAt: number
  /** Once the swarm has run dry, waiting is not worth it again for this long. */
  #impatientUntil = -Infinity

  constructor(now: number) {
    this.#turnedAt = this.#arrivedAt = now
  }

  arrived(end: number, now: number): void {
    this.frontier = Math.max(this.frontier, end)
    this.#arrivedAt = now
  }

  /** The blocks for which the wait is over, if they are still missing. */
  blocks({ patience, idle, zoned, now }: { patience: number; idle: boolean; zoned: boolean; now: number }): RangeSet {
    if (now - this.#turnedAt >= patience) {
      this.#horizon = this.#earlier
      this.#earlier = this.frontier
      this.#turnedAt = now
    }
    if (idle && now - this.#arrivedAt >= patience) this.#impatientUntil = now + patience
    if (now < this.#impatientUntil) return RangeSet.of(0, Number.MAX_SAFE_INTEGER)
    // Zone-mates import their stripes at their own speeds, so being overtaken means nothing there.
    return RangeSet.of(0, zoned ? 0 : this.#horizon)
  }
}
