import { RangeSet } from '../base/range-set.ts'
import type { News } from './messages.ts'
import { type Departure, RequestWindow } from './request-window.ts'

interface Offer {
  start: number
  end: number
  mark: Departure
  requested: boolean
}

interface Taker {
  peer: string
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

const LAPSE = { leastMs: 1000, latencies: 6 }
/** Among so many takers, the last blocks get a moment to go round before they are repeated. */
const CROWD = 4
const GRACE = { shareOfAge: 0.1, mostMs: 1000 }

/** Gives out each block once before repeating any, so that a holder's uplink carries only what the mesh lacks. */
export class SuperSeeder {
  readonly #tell: (peer: string, news: News) => void
  readonly #takers = new Map<string, Taker>()
  readonly #released = new Set<string>()
  /** A deeper queue than a download's: whenever this uplink idles, the whole swarm does. */
  readonly #window = new RequestWindow(6)
  /** Blocks that a taker has, or has been offered. */
  #spread = new RangeSet()
  #beganAt = 0
  #offeredAt = 0

  constructor(tell: (peer: string, news: News) => void) {
    this.#tell = tell
  }

  /** A taker says what it needs when it subscribes, and again after each offer. */
  needs(peer: string, { need, foreign }: Pick<Taker, 'need' | 'foreign'>, now: number): void {
    if (this.#released.has(peer)) return this.#tell(peer, { type: 'have', blocks: need, fetching: false })
    if (this.#takers.size === 0) this.#beganAt = now
    const { need: before = new RangeSet(), offers = [], offeredAt = -Infinity } = this.#takers.get(peer) ?? {}
    this.#window.expect(need.size)
    const added = need.minus(before)
    if (!added.isEmpty) this.#tell(peer, { type: 'reserve', blocks: added })
    this.#spread.addAll(before.minus(need))
    const isOpen = ({ start, end }: Offer) => need.next(start) < end
    for (const { start, end, mark } of offers.filter((offer) => offer.requested && !isOpen(offer))) {
      this.#window.count(end - start)
      this.#window.finish(mark, now)
    }
    const backlog = need.intersect(this.#spread).size
    this.#takers.set(peer, { peer, foreign, need, offers: offers.filter(isOpen), backlog, offeredAt, absent: false })
    this.#offer(now)
  }

  remove(peer: string): void {
    this.#released.delete(peer)
    const taker = this.#takers.get(peer)
    if (!taker) return
    this.#takeBack(taker)
    this.#forget(taker)
  }

  requested(peer: string, blocks: RangeSet): void {
    for (const offer of this.#takers.get(peer)?.offers ?? []) offer.requested ||= blocks.next(offer.start) < offer.end
  }

  lost(blocks: RangeSet): void {
    for (const { need } of this.#takers.values()) need.deleteAll(blocks)
  }

  tick(now: number): void {
    const lapseMs = Math.max(LAPSE.leastMs, LAPSE.latencies * this.#window.latency)
    for (const taker of this.#takers.values()) {
      if (now - (taker.offers[0]?.mark.at ?? now) < lapseMs) continue
      this.#takeBack(taker)
      taker.absent = true
    }
    this.#offer(now)
  }

  #offer(now: number): void {
    const { run, size } = this.#window
    let load = 0
    for (const { offers } of this.#takers.values()) for (const { start, end } of offers) load += end - start
    for (let taker; load + run <= size && (taker = this.#nextTaker());) {
      const start = this.#firstFresh(taker)
      const end = Math.min(start + run, taker.need.nextAbsent(start), this.#spread.next(start))
      this.#spread.add(start, end)
      taker.offers.push({ start, end, mark: this.#window.mark(now), requested: false })
      taker.offeredAt = this.#offeredAt = now
      load += end - start
      this.#tell(taker.peer, { type: 'offer', blocks: RangeSet.of(start, end) })
    }
    this.#release(now)
  }

  /** When nothing new is left for a taker, it may have whatever it likes. */
  #release(now: number): void {
    const graceMs = Math.min(GRACE.mostMs, GRACE.shareOfAge * (this.#offeredAt - this.#beganAt))
    if (this.#takers.size >= CROWD && now - this.#offeredAt < graceMs) return
    for (const taker of this.#takers.values()) {
      if (this.#firstFresh(taker) !== Infinity) continue
      this.#tell(taker.peer, { type: 'have', blocks: taker.need, fetching: false })
      this.#released.add(taker.peer)
      this.#forget(taker)
    }
  }

  /**
   * The least busy of those that are in this zone and keep up; failing that, of whoever is left. One that has fallen
   * behind is probably slow, and would hold up the blocks that only it has.
   */
  #nextTaker(): Taker | undefined {
    const present = [...this.#takers.values()].filter((taker) => !taker.absent && this.#firstFresh(taker) !== Infinity)
    const backlogs = present.map(({ backlog }) => backlog).sort((a, b) => a - b)
    const farBehind = 2 * backlogs[(backlogs.length - 1) >> 1]! + this.#window.size
    const demerit = ({ backlog, foreign }: Taker) => (backlog > farBehind ? 2 : Number(foreign))
    return present.sort(
      (a, b) => demerit(a) - demerit(b) || a.offers.length - b.offers.length || a.offeredAt - b.offeredAt,
    )[0]
  }

  /** The first block that it needs and nobody has been given, or Infinity. */
  #firstFresh({ need }: Taker): number {
    let block = need.next()
    while (this.#spread.has(block)) block = need.next(this.#spread.nextAbsent(block))
    return block
  }

  #takeBack(taker: Taker): void {
    for (const { start, end } of taker.offers.splice(0)) this.#spread.delete(start, end)
  }

  #forget({ peer }: Taker): void {
    this.#takers.delete(peer)
    if (this.#takers.size === 0) this.#spread = new RangeSet()
  }
}
