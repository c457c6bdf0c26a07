/** A verdict may be wrong, so it lapses. Each lasts longer than the one before. */
const TERM = { firstMs: 30_000, growth: 4 }
/** Rates that differ by less are taken to be the same. */
const CLEARLY = 1.3

export const isClearlySlower = (limit = Infinity, than = Infinity): boolean => CLEARLY * limit < than

/** The rate beyond which this node has shown that it cannot relay. A chain sorts itself by these, the slowest last. */
export class Limit {
  #rate = 0
  #until = -Infinity
  #termMs = TERM.firstMs

  /** In blocks a second. */
  at(now: number): number | undefined {
    return now < this.#until ? this.#rate : undefined
  }

  impose(rate: number, now: number): void {
    this.#rate = rate
    this.#until = now + this.#termMs
    this.#termMs *= TERM.growth
  }
}
