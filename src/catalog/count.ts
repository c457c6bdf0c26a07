/** Honest members skip far fewer numbers than this at once. */
export const STRETCH = 2 ** 20

/**
 * How far a count that starts at 0 has got, given the numbers seen in any order. It does not cross an empty stretch,
 * so a faulty member would have to sign about a billion records to use the numbers up, and not just one.
 */
export class Count {
  /** The highest number seen in each stretch. */
  readonly #highest = new Map<number, number>()
  #stretch = 0

  /** One more than the highest number that it has reached. */
  get next(): number {
    return (this.#highest.get(this.#stretch) ?? -1) + 1
  }

  add(number: number): void {
    const stretch = Math.floor(number / STRETCH)
    this.#highest.set(stretch, Math.max(number, this.#highest.get(stretch) ?? 0))
    while (this.#highest.has(this.#stretch + 1)) this.#stretch++
  }
}
