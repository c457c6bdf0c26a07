import type { Fetcher } from './fetcher.ts'
import { SMALL_NEED } from './messages.ts'
import type { Source } from './source.ts'

export interface SeekerDeps {
  fetcher: Fetcher
  /** Subscribes to a peer, connecting first if need be. A `starved` subscriber is taken even by a busy source. */
  subscribe(peer: string, starved: boolean): void
  /** The peers known so far do not have what is needed: find others, and pass them to `rescue`. */
  search(): void
  isForeign(peer: string): boolean
  /** How many things must be set up before it can be subscribed to: 0, a link, or a connection too. */
  distanceTo(peer: string): number
  random(): number
}

/** An uplink's share of the work follows its number of neighbours, so that number must not vary much. */
const WANTED = { local: 13, foreign: 3 }
const MAX_SOURCES = 16
const ANSWER_MS = 1000
/**
 * A source with nothing to give may be about to start. If it were replaced at once, the first to fetch would take up
 * every place at every other node, and the rest could not find each other.
 */
const LATECOMER_MS = 5000
const RETRY_MS = 2000
const STARVED_MS = 400
/** The last to start may find every place taken, and would pay for a handshake with each peer only to be turned away. */
const INSIST = { afterLosses: 4, whenShortOf: 3 }

/** Which peers to have as sources: a few at random, so that no node, the origin least of all, serves everyone. */
export class Seeker {
  readonly #deps: SeekerDeps
  /** When each may be tried, again or at all. */
  readonly #candidates = new Map<string, number>()
  /** From 0 to 1. Those who wait for the same blocks must not all go looking at once. */
  readonly #calm: number
  #fedAt: number
  #searched = false
  #losses = 0

  constructor(deps: SeekerDeps, now: number) {
    this.#deps = deps
    this.#fedAt = now
    this.#calm = Math.sqrt(deps.random())
  }

  /** `publisher` is given when it is among the connected `peers`. */
  start(peers: string[], publisher: string | undefined, now: number): void {
    for (const peer of peers) this.meet(peer)
    if (publisher !== undefined) this.#subscribe(publisher, false, now)
    if (publisher === undefined || this.#deps.fetcher.need.size > SMALL_NEED) this.tick(now)
  }

  meet(peer: string): void {
    if (!this.#candidates.has(peer)) this.#candidates.set(peer, -Infinity)
  }

  /** A peer has subscribed here, so it fetches too. Going both ways gives every uplink its share of work. */
  greet(peer: string, now: number): void {
    this.meet(peer)
    const local = [...this.#deps.fetcher.sources.values()].filter((source) => !source.foreign && this.#isUseful(source))
    if (local.length < MAX_SOURCES && !this.#deps.isForeign(peer) && this.#mayTry(peer, now))
      this.#subscribe(peer, false, now)
  }

  rescue(peer: string, now: number): void {
    if (this.#candidates.get(peer) !== Infinity) this.#subscribe(peer, true, now)
  }

  lost(peer: string, now: number): void {
    this.#losses++
    if (this.#candidates.get(peer) !== Infinity) this.#candidates.set(peer, now + RETRY_MS)
  }

  ban(peer: string): void {
    this.#candidates.set(peer, Infinity)
  }

  fed(now: number): void {
    this.#fedAt = now
  }

  tick(now: number): void {
    const { fetcher } = this.#deps
    const sources = [...fetcher.sources.values()]
    const nobodyElseFetches = sources.every(({ answered, fetching }) => answered && !fetching)
    // A node that fetches alone gains nothing by waiting for its neighbours.
    const lonely = !this.#searched && nobodyElseFetches && (sources.length > 0 || this.#candidates.size === 0)
    const starvedAfter = STARVED_MS + (nobodyElseFetches ? 0 : this.#calm * fetcher.patience)
    if ((lonely || now - this.#fedAt > starvedAfter) && !fetcher.unavailable().isEmpty) {
      this.#searched = true
      this.#deps.search()
    }
    this.#fillUp(now)
  }

  #fillUp(now: number): void {
    const { fetcher } = this.#deps
    const isNew = ({ answered, addedAt }: Source) => now - addedAt < (answered ? LATECOMER_MS : ANSWER_MS)
    const counted = [...fetcher.sources.values()].filter((source) => this.#isUseful(source) || isNew(source))
    const abroad = counted.filter(({ foreign }) => foreign).length
    this.#pick(false, WANTED.local - (counted.length - abroad), now)
    this.#pick(true, WANTED.foreign - abroad, now)
  }

  /** Handshakes cost more than a small broadcast does, so peers that need none come first. */
  #pick(foreign: boolean, count: number, now: number): void {
    if (count <= 0) return
    const ranked = [...this.#candidates.keys()]
      .filter((peer) => this.#mayTry(peer, now) && this.#deps.isForeign(peer) === foreign)
      .map((peer) => ({ peer, rank: this.#deps.distanceTo(peer) + this.#deps.random() }))
      .sort((a, b) => a.rank - b.rank)
    const insists = !foreign && this.#losses >= INSIST.afterLosses && count >= INSIST.whenShortOf
    for (const { peer } of ranked.slice(0, count)) this.#subscribe(peer, insists, now)
  }

  #isUseful(source: Source): boolean {
    return source.trusted && (source.fetching || source.holdsAny(this.#deps.fetcher.need))
  }

  #mayTry(peer: string, now: number): boolean {
    return !this.#deps.fetcher.sources.has(peer) && this.#candidates.get(peer)! <= now
  }

  #subscribe(peer: string, starved: boolean, now: number): void {
    if (this.#deps.fetcher.sources.has(peer)) return
    this.#deps.fetcher.add(peer, this.#deps.isForeign(peer), now)
    this.#deps.subscribe(peer, starved)
  }
}
