import { RangeSet } from '../content/range-set.ts'
import type { News } from './messages.ts'
import { type Mark, Pace } from './pace.ts'

interface Offer {
  start: number
  end: number
  mark: Mark
  requested: boolean
}

interface Taker {
  id: string
  foreign: boolean
  /** Needed there and held here. */
  need: RangeSet
  offers: Offer[]
  /** From an offer to its arrival there, lately. */
  latency?: number
  offeredAt: number
  /** It let an offer lapse, and has not been heard from since. */
  absent: boolean
}

const MIN_LAPSE_MS = 1000
/** A taker this many times slower than most would hold up the blocks that only it has. */
const SLOW_FACTOR = 3

/**
 * Gives out each block once before repeating any, so that a holder's uplink carries only what the swarm lacks.
 * When nothing new is left for a taker, it may have whatever it likes.
 */
export class Rationer {
  readonly #send: (taker: string, news: News) => void
  readonly #takers = new Map<string, Taker>()
  /** A deeper queue than a fetcher's: whenever this uplink idles, the whole swarm does. */
  readonly #pace = new Pace({ minRuns: 10, max: 512, queueMs: 70 })
  /** Blocks that a taker has or has been offered. */
  #spread = new RangeSet()

  constructor(send: (taker: string, news: News) => void) {
    this.#send = send
  }

  get active(): boolean {
    return this.#takers.size > 0
  }

  add(id: string, { need, foreign }: { need: RangeSet; foreign: boolean }, now: number): void {
    const taker = this.#takers.get(id) ?? { id, foreign, need, offers: [], offeredAt: -Infinity, absent: false }
    taker.need = need
    this.#takers.set(id, taker)
    this.#offer(now)
  }

  remove(id: string, now: number): void {
    const taker = this.#takers.get(id)
    if (!taker) return
    this.#takeBack(taker)
    this.#forget(taker)
    this.#offer(now)
  }

  requested(id: string, blocks: RangeSet): void {
    for (const offer of this.#takers.get(id)?.offers ?? []) offer.requested ||= blocks.next(offer.start) < offer.end
  }

  got(id: string, blocks: RangeSet, now: number): void {
    const taker = this.#takers.get(id)
    if (!taker) return
    taker.absent = false
    taker.need.deleteAll(blocks)
    this.#spread.addAll(blocks)
    const settled = taker.offers.filter(({ start, end }) => taker.need.next(start) >= end)
    taker.offers = taker.offers.filter((offer) => !settled.includes(offer))
    for (const { start, end, mark } of settled.filter(({ requested }) => requested)) {
      this.#pace.count(end - start)
      this.#pace.finish(mark, now)
      taker.latency = (now - mark.at + (taker.latency ?? now - mark.at)) / 2
    }
    this.#offer(now)
  }

  lost(blocks: RangeSet, now: number): void {
    for (const { need } of this.#takers.values()) need.deleteAll(blocks)
    this.#offer(now)
  }

  tick(now: number): void {
    const lapse = Math.max(MIN_LAPSE_MS, 6 * this.#pace.latency)
    for (const taker of this.#takers.values()) {
      const [oldest] = taker.offers
      if (!oldest || now - oldest.mark.at < lapse) continue
      this.#takeBack(taker)
      taker.absent = true
      taker.latency = now - oldest.mark.at
    }
    this.#offer(now)
  }

  #offer(now: number): void {
    let load = 0
    for (const { offers } of this.#takers.values()) for (const { start, end } of offers) load += end - start
    while (load + this.#pace.run <= this.#pace.window) {
      const taker = this.#nextTaker()
      if (!taker) return
      const start = firstOutside(taker.need, this.#spread)
      const end = Math.min(start + this.#pace.run, taker.need.nextAbsent(start), this.#spread.next(start))
      this.#spread.add(start, end)
      taker.offers.push({ start, end, mark: this.#pace.mark(now), requested: false })
      taker.offeredAt = now
      load += end - start
      this.#send(taker.id, { type: 'offer', blocks: RangeSet.of(start, end) })
    }
  }

  /** The least busy of those that are in this zone and keep up; failing that, of whoever is left. */
  #nextTaker(): Taker | undefined {
    for (const taker of this.#takers.values()) {
      if (firstOutside(taker.need, this.#spread) !== Infinity) continue
      this.#send(taker.id, { type: 'have', blocks: taker.need })
      this.#forget(taker)
    }
    const present = [...this.#takers.values()].filter(({ absent }) => !absent)
    const latencies = present.flatMap(({ latency }) => latency ?? []).sort((a, b) => a - b)
    const slow = SLOW_FACTOR * (latencies[(latencies.length - 1) >> 1] ?? Infinity)
    const demerit = ({ latency = 0, foreign }: Taker) => (latency > slow ? 2 : Number(foreign))
    return present.sort(
      (a, b) => demerit(a) - demerit(b) || a.offers.length - b.offers.length || a.offeredAt - b.offeredAt,
    )[0]
  }

  #takeBack(taker: Taker): void {
    for (const { start, end } of taker.offers.splice(0)) this.#spread.delete(start, end)
  }

  #forget({ id }: Taker): void {
    this.#takers.delete(id)
    if (this.#takers.size === 0) this.#spread = new RangeSet()
  }
}

/** The first member of `set` that `other` lacks, or Infinity. */
function firstOutside(set: RangeSet, other: RangeSet): number {
  let block = set.next()
  while (other.has(block)) block = set.next(other.nextAbsent(block))
  return block
}
