import { RangeSet } from '../base/range-set.ts'

/** A round of news takes `usual`, or on slow links as long as `ROUND_BLOCKS` take to arrive. */
const ROUND_MS = { least: 5, usual: 200, most: 800 }
const ROUND_BLOCKS = 12
const TURNS_PER_ROUND = 4

/**
 * Tells subscribers what has arrived here. A message per block and neighbour would cost more than the blocks do, so
 * they take turns: a new block is soon known to a few, which is as many as can be served at once anyway.
 */
export class Herald {
  readonly #tell: (subscriber: string, blocks: RangeSet) => void
  /** What each subscriber has yet to hear, the longest waiting first. */
  readonly #untold = new Map<string, RangeSet>()
  #fresh = new RangeSet()
  #firstAt?: number
  #gainedBlocks = 0
  #turnMs = 0

  constructor(tell: (subscriber: string, blocks: RangeSet) => void) {
    this.#tell = tell
  }

  add(subscriber: string): void {
    this.#untold.set(subscriber, new RangeSet())
  }

  remove(subscriber: string): void {
    this.#untold.delete(subscriber)
  }

  /** Returns how long until the next `takeTurn`. That grows as a transfer proves to be a long one. */
  gained(start: number, end: number, now: number): number {
    this.#fresh.add(start, end)
    this.#firstAt ??= now
    this.#gainedBlocks += end - start
    const age = now - this.#firstAt
    const settled = Math.max(ROUND_MS.usual, (ROUND_BLOCKS * age) / this.#gainedBlocks)
    return (this.#turnMs = Math.max(ROUND_MS.least, Math.min(ROUND_MS.most, settled, age / 8)) / TURNS_PER_ROUND)
  }

  lost(blocks: RangeSet): void {
    for (const untold of [this.#fresh, ...this.#untold.values()]) untold.deleteAll(blocks)
  }

  /** Returns how long until the next turn, if anyone is still waiting. */
  takeTurn(): number | undefined {
    return this.#tellFirst(Math.ceil(this.#untold.size / TURNS_PER_ROUND)) > 0 ? this.#turnMs : undefined
  }

  tellEveryone(): void {
    this.#tellFirst(Infinity)
  }

  /** Returns how many are left waiting. */
  #tellFirst(count: number): number {
    const waiting: string[] = []
    for (const [subscriber, untold] of this.#untold) if (!untold.addAll(this.#fresh).isEmpty) waiting.push(subscriber)
    this.#fresh = new RangeSet()
    for (const subscriber of waiting.splice(0, count)) {
      const blocks = this.#untold.get(subscriber)!
      this.remove(subscriber)
      this.add(subscriber)
      this.#tell(subscriber, blocks)
    }
    return waiting.length
  }
}
