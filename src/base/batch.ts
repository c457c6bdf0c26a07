/** Gathers items, and hands them over together at the moment that `schedule` picks. */
export class Batch<Item> {
  readonly #take: (items: Item[]) => void
  readonly #schedule: (flush: () => void) => unknown
  #items: Item[] = []

  constructor(take: (items: Item[]) => void, schedule: (flush: () => void) => unknown) {
    this.#take = take
    this.#schedule = schedule
  }

  add(item: Item): void {
    if (this.#items.push(item) === 1) this.#schedule(() => this.flush())
  }

  flush(): void {
    const items = this.#items
    this.#items = []
    if (items.length > 0) this.#take(items)
  }
}
