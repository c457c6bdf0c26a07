import { RangeSet } from '../base/range-set.ts'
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
  /** How many of the blocks that had been given out it still lacked, when it last said. */
  backlog: number
  offeredAt: number
  /** It let an offer lapse, and has not been heard from since. */
  absent: boolean
}

const MIN_LAPSE_MS = 1000
const CROWD = 4
const MAX_GRACE_MS = 1000

/**
 * Gives out each block once before repeating any, so that a holder's uplink carries only what the swarm lacks.
 * When nothing new is left for a taker, it may have whatever it likes.
 */
export class Rationer {
  readonly #send: (taker: string, news: News) => void
  readonly #takers = new Map<string, Taker>()
  /** A deeper queue than a fetcher's: whenever this uplink idles, the whole swarm does. */
  readonly #pace = new Pace({ minRuns: 6, max: 512, queueMs: 50 })
  /** Blocks that a taker has or has been offered. */
  #spread = new RangeSet()
  #beganAt = 0
  #offeredAt = 0

  constructor(send: (taker: string, news: News) => void) {
    this.#send = send
  }

  get active(): boolean {
    return this.#takers.size > 0
  }

  add(id: string, { need, foreign }: { need: RangeSet; foreign: boolean }, now: number): void {
    const taker = this.#takers.get(id) ?? {
      id,
      foreign,
      need,
      offers: [],
      backlog: 0,
      offeredAt: -Infinity,
      absent: false,
    }
    if (!this.active) this.#beganAt = now
    taker.need = need
    taker.backlog = need.intersect(this.#spread).size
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
    taker.backlog = taker.need.intersect(this.#spread).size
    const settled = taker.offers.filter(({ start, end }) => taker.need.next(start) >= end)
    taker.offers = taker.offers.filter((offer) => !settled.includes(offer))
    for (const { start, end, mark } of settled.filter(({ requested }) => requested)) {
      this.#pace.count(end - start)
      this.#pace.finish(mark, now)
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
    }
    this.#offer(now)
  }

  /** In a crowd, the last blocks are first given a moment to go round, as all earlier ones have. */
  #release(now: number): void {
    const grace = this.#takers.size < CROWD ? 0 : Math.min(MAX_GRACE_MS, (this.#offeredAt - this.#beganAt) / 10)
    for (const taker of now - this.#offeredAt >= grace ? this.#takers.values() : []) {
      if (firstOutside(taker.need, this.#spread) !== Infinity) continue
      this.#send(taker.id, { type: 'have', blocks: taker.need })
      this.#forget(taker)
    }
  }

  #offer(now: number): void {
    let load = 0
    for (const { offers } of this.#takers.values()) for (const { start, end } of offers) load += end - start
    while (load + this.#pace.run <= this.#pace.window) {
      const taker = this.#nextTaker()
      if (!taker) break
      const start = firstOutside(taker.need, this.#spread)
      const end = Math.min(start + this.#pace.run, taker.need.nextAbsent(start), this.#spread.next(start))
      this.#spread.add(start, end)
      taker.offers.push({ start, end, mark: this.#pace.mark(now), requested: false })
      taker.offeredAt = this.#offeredAt = now
      load += end - start
      this.#send(taker.id, { type: 'offer', blocks: RangeSet.of(start, end) })
    }
    this.#release(now)
  }

  /**
   * The least busy of those that are in this zone and keep up; failing that, of whoever is left. One that has fallen
   * behind is probably slow, and would hold up the blocks that only it has.
   */
  #nextTaker(): Taker | undefined {
    const present = [...this.#takers.values()].filter(
      ({ absent, need }) => !absent && firstOutside(need, this.#spread) !== Infinity,
    )
    const backlogs = present.map(({ backlog }) => backlog).sort((a, b) => a - b)
    const farBehind = 2 * backlogs[(backlogs.length - 1) >> 1]! + this.#pace.window
    const demerit = ({ backlog, foreign }: Taker) => (backlog > farBehind ? 2 : Number(foreign))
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
