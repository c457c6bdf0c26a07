/** From `start` up to, but not including, `end`. */
export type Range = readonly [start: number, end: number]

/** The index of the first of `length` items for which `isPast` holds, given that it holds for all later ones. */
export function bisect(length: number, isPast: (index: number) => boolean): number {
  let low = 0
  for (let high = length; low < high;) {
    const middle = (low + high) >>> 1
    if (isPast(middle)) high = middle
    else low = middle + 1
  }
  return low
}

/**
 * A set of whole numbers, kept as sorted ranges. Blocks travel roughly in order, so what a node holds is a few ranges
 * however large the broadcast is.
 */
export class RangeSet implements Iterable<Range> {
  /** Strictly rising. Even places start a range and odd places end it. */
  #edges: number[] = []

  constructor(ranges?: Iterable<Range>) {
    if (ranges) for (const [start, end] of ranges) this.add(start, end)
  }

  static of(start: number, end: number): RangeSet {
    return new RangeSet().add(start, end)
  }

  /** The inverse of `edges`. Refuses a list that is not one. */
  static fromEdges(edges: readonly number[]): RangeSet {
    if (edges.length % 2 !== 0 || edges.some((edge, index) => index > 0 && edge <= edges[index - 1]!)) {
      throw new RangeError('ranges must come in rising pairs')
    }
    const set = new RangeSet()
    set.#edges = edges.slice()
    return set
  }

  get edges(): number[] {
    return this.#edges.slice()
  }

  get isEmpty(): boolean {
    return this.#edges.length === 0
  }

  get rangeCount(): number {
    return this.#edges.length / 2
  }

  get size(): number {
    let size = 0
    for (let index = 0; index < this.#edges.length; index += 2) size += this.#edges[index + 1]! - this.#edges[index]!
    return size
  }

  /** One past the greatest member, or 0. */
  get end(): number {
    return this.#edges.at(-1) ?? 0
  }

  has(value: number): boolean {
    return this.#edgesUpTo(value) % 2 === 1
  }

  covers(start: number, end: number): boolean {
    return this.nextAbsent(start) >= end
  }

  /** The least member at or after `from`, or Infinity. */
  next(from = 0): number {
    const index = this.#edgesUpTo(from)
    return index % 2 === 1 ? from : (this.#edges[index] ?? Infinity)
  }

  /** The least number at or after `from` that is not a member. */
  nextAbsent(from = 0): number {
    const index = this.#edgesUpTo(from)
    return index % 2 === 1 ? this.#edges[index]! : from
  }

  /** The first run at or after `from` that both sets have. */
  firstShared(other: RangeSet, from = 0): Range | undefined {
    for (let start = this.next(from); start !== Infinity;) {
      const theirs = other.next(start)
      if (theirs === start) return [start, Math.min(this.nextAbsent(start), other.nextAbsent(start))]
      start = this.next(theirs)
    }
    return undefined
  }

  add(start: number, end = start + 1): this {
    return this.#assign(start, end, true)
  }

  delete(start: number, end = start + 1): this {
    return this.#assign(start, end, false)
  }

  addAll(other: RangeSet): this {
    return this.#assignAll(other, true)
  }

  deleteAll(other: RangeSet): this {
    return this.#assignAll(other, false)
  }

  clone(): RangeSet {
    const set = new RangeSet()
    set.#edges = this.edges
    return set
  }

  minus(other: RangeSet): RangeSet {
    return this.clone().deleteAll(other)
  }

  intersect(other: RangeSet): RangeSet {
    const shared = new RangeSet()
    for (let run = this.firstShared(other); run; run = this.firstShared(other, run[1]))
      shared.#edges.push(run[0], run[1])
    return shared
  }

  shifted(by: number): RangeSet {
    return RangeSet.fromEdges(this.#edges.map((edge) => edge + by))
  }

  [Symbol.iterator](): Iterator<Range> {
    const ranges: Range[] = []
    for (let index = 0; index < this.#edges.length; index += 2)
      ranges.push([this.#edges[index]!, this.#edges[index + 1]!])
    return ranges.values()
  }

  #assignAll(other: RangeSet, member: boolean): this {
    const edges = other === this ? other.edges : other.#edges
    for (let index = 0; index < edges.length; index += 2) this.#assign(edges[index]!, edges[index + 1]!, member)
    return this
  }

  #assign(start: number, end: number, member: boolean): this {
    if (start >= end) return this
    const from = this.#edgesUpTo(start - 1)
    const to = this.#edgesUpTo(end)
    const opens = (from % 2 === 1) !== member
    const closes = (to % 2 === 1) !== member
    if (opens && closes) this.#edges.splice(from, to - from, start, end)
    else if (opens === closes) {
      if (to > from) this.#edges.splice(from, to - from)
    } else if (to - from === 1) this.#edges[from] = opens ? start : end
    else this.#edges.splice(from, to - from, opens ? start : end)
    return this
  }

  /** Written out, not through `bisect`: this is the scheduler's innermost loop. */
  #edgesUpTo(value: number): number {
    const edges = this.#edges
    let low = 0
    for (let high = edges.length; low < high;) {
      const middle = (low + high) >>> 1
      if (edges[middle]! > value) high = middle
      else low = middle + 1
    }
    return low
  }
}
