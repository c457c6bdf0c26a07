/** What the faults have done to each node, and since when. Times are from `performance.now()`. */
export class Conditions {
  readonly #upSince: number[]
  /** When each node's store was last taken away or put back. */
  readonly #storeMovedAt: number[]
  readonly #storesAway = new Set<number>()
  readonly #sides: number[]
  /** For each pair of nodes, when they were last on different sides. */
  readonly #apartUntil: number[][]

  constructor(nodes: number) {
    this.#upSince = Array(nodes).fill(-Infinity)
    this.#storeMovedAt = Array(nodes).fill(-Infinity)
    this.#sides = Array(nodes).fill(0)
    this.#apartUntil = this.#sides.map(() => Array(nodes).fill(-Infinity))
  }

  /** It is killed or frozen. */
  down(node: number): void {
    this.#upSince[node] = Infinity
  }

  up(node: number, at: number): void {
    this.#upSince[node] = at
  }

  divide(sides: number[], at: number): void {
    for (const [a, row] of this.#apartUntil.entries()) {
      for (const b of row.keys()) if (this.#sides[a] !== this.#sides[b]) row[b] = at
    }
    this.#sides.splice(0, sides.length, ...sides)
  }

  moveStore(node: number, where: 'away' | 'back', at: number): void {
    this.#storeMovedAt[node] = at
    if (where === 'away') this.#storesAway.add(node)
    else this.#storesAway.delete(node)
  }

  storeMovedAt(node: number): number {
    return this.#storeMovedAt[node]
  }

  hasOwnStoreSince(node: number, time: number): boolean {
    return !this.#storesAway.has(node) && this.#storeMovedAt[node] <= time
  }

  get isDivided(): boolean {
    return new Set(this.#sides).size > 1
  }

  isUpSince(node: number, time: number): boolean {
    return this.#upSince[node] <= time
  }

  /** Whether both have run, and could reach each other, from `time` until now. */
  areJoinedSince(a: number, b: number, time: number): boolean {
    const isOneSide = this.#sides[a] === this.#sides[b] && this.#apartUntil[a][b] <= time
    return isOneSide && this.isUpSince(a, time) && this.isUpSince(b, time)
  }
}
