/** What the faults have done to each node, and since when. Times are from `performance.now()`. */
export class Conditions {
  readonly #upSince: number[]
  readonly #sides: number[]
  /** For each pair of nodes, when they were last on different sides. */
  readonly #apartUntil: number[][]

  constructor(nodes: number) {
    this.#upSince = Array(nodes).fill(-Infinity)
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

  isUpSince(node: number, time: number): boolean {
    return this.#upSince[node] <= time
  }

  /** Whether both have run, and could reach each other, from `time` until now. */
  areJoinedSince(a: number, b: number, time: number): boolean {
    const isOneSide = this.#sides[a] === this.#sides[b] && this.#apartUntil[a][b] <= time
    return isOneSide && this.isUpSince(a, time) && this.isUpSince(b, time)
  }
}
