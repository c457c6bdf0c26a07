/** Counts by label. */
export class Tally {
  total = 0
  readonly #counts = new Map<string, number>()

  add(label: string): void {
    this.total++
    this.#counts.set(label, (this.#counts.get(label) ?? 0) + 1)
  }

  toString(): string {
    const parts = [...this.#counts].sort((a, b) => b[1] - a[1]).map(([label, count]) => `${label} ${count}`)
    return parts.length > 0 ? `${this.total} (${parts.join(', ')})` : '0'
  }
}
