/** A verdict may be wrong, so it lapses. Each lasts longer than the one before. */
const TERM = { firstMs: 10_000, growth: 4 }
/** Long enough for a successor to hear of it. */
const ASIDE_MS = 100
/** Rates that differ by less are taken to be the same. */
const CLEARLY = 1.3

/** The rate beyond which this node has shown that it cannot relay. A chain sorts itself by these, the slowest last. */
export class Limit {
  #rate = 0
  #until = -Infinity
  #termMs = TERM.firstMs

  /** In blocks a second. */
  at(now: number): number | undefined {
    return now < this.#until ? this.#rate : undefined
  }

  exceeds(other: number | undefined, now: number): boolean {
    return CLEARLY * (other ?? Infinity) < (this.at(now) ?? Infinity)
  }

  impose(rate: number, now: number): void {
    this.#rate = rate
    this.#until = now + this.#termMs
    this.#termMs *= TERM.growth
  }

  /** Lets anyone overtake, for a moment. */
  stepAside(now: number): void {
    this.#rate = 0
    this.#until = now + ASIDE_MS
  }
}
