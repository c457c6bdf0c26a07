import type { Parts } from './download.ts'
import { TINY } from './shape.ts'
import type { Source } from './source.ts'

/** An uplink's share of the work follows its number of neighbours, so that number must not vary much. */
const WANTED = { local: 13, foreign: 3 }
/** Links cost more than a small broadcast does. */
const FEWEST = 6
const BLOCKS_PER_NEIGHBOUR = 32
/** Places beyond those, for peers that have subscribed here. */
const SPARE = 3
const ANSWER_MS = 1000
/**
 * A source with nothing to give may be about to start. If it were replaced at once, the first to fetch would take up
 * every place at every other node, and the rest could not find each other.
 */
const LATECOMER_MS = 5000

/** A node's place in a mesh: a few sources at random, so that no node, the origin least of all, serves everyone. */
export class PeerSet {
  readonly #deps: Parts['deps']
  readonly #sources: Parts['sources']
  readonly #demands: Parts['demands']
  readonly #publisher: string
  readonly #mesh: boolean
  readonly #known: Set<string>
  #wanted = FEWEST

  /** With `mesh`, it tells its sources that the swarm is one. */
  constructor({ deps, options, sources, demands }: Parts, { mesh }: { mesh: boolean }) {
    this.#deps = deps
    this.#sources = sources
    this.#demands = demands
    this.#publisher = options.publisher
    this.#mesh = mesh
    this.#known = new Set(deps.peers())
  }

  start(now: number): void {
    const publisher = this.#publisher
    if (this.#known.has(publisher) && this.#sources.isFresh(publisher, now)) this.#subscribe(publisher, now)
    this.fillUp(now)
  }

  meet(peer: string): void {
    this.#known.add(peer)
  }

  /** A peer has subscribed here, so it fetches too. Going both ways gives every uplink its share of work. */
  greet(peer: string, now: number): void {
    this.meet(peer)
    if (this.#isServed(now)) return
    const local = [...this.#sources].filter((source) => !source.foreign && this.#isUseful(source))
    if (local.length < this.#wanted + SPARE && !this.#deps.isForeign(peer) && this.#sources.isFresh(peer, now))
      this.#subscribe(peer, now)
  }

  fillUp(now: number): void {
    if (this.#isServed(now)) return
    const worthwhile = Math.floor(this.#demands.need.size / BLOCKS_PER_NEIGHBOUR)
    this.#wanted = Math.min(WANTED.local, Math.max(this.#wanted, worthwhile))
    const counted = [...this.#sources].filter((source) => this.#counts(source, now))
    const abroad = counted.filter(({ foreign }) => foreign).length
    const short = this.#wanted - (counted.length - abroad)
    for (const peer of this.#nearest(short, false, now)) this.#subscribe(peer, now)
    for (const peer of this.#nearest(WANTED.foreign - abroad, true, now)) this.#subscribe(peer, now)
  }

  /** Peers that need no handshake come first. */
  #nearest(count: number, foreign: boolean, now: number): string[] {
    if (count <= 0) return []
    return [...this.#known]
      .filter((peer) => this.#deps.isForeign(peer) === foreign && this.#sources.isFresh(peer, now))
      .map((peer) => ({ peer, rank: this.#deps.distanceTo(peer) + this.#deps.random() }))
      .sort((a, b) => a.rank - b.rank)
      .slice(0, count)
      .map(({ peer }) => peer)
  }

  /** For a few blocks, links to anyone but the publisher would cost more than they bring. */
  #isServed(now: number): boolean {
    const source = this.#sources.get(this.#publisher)
    if (!source || this.#demands.need.size > TINY) return false
    return source.answered ? source.dependable && source.supplies(this.#demands.need) : this.#counts(source, now)
  }

  #counts(source: Source, now: number): boolean {
    return this.#isUseful(source) || now - source.addedAt < (source.answered ? LATECOMER_MS : ANSWER_MS)
  }

  #isUseful(source: Source): boolean {
    return source.dependable && (source.fetching || source.supplies(this.#demands.need))
  }

  #subscribe(peer: string, now: number): void {
    this.#sources.open(peer, { type: 'subscribe', blocks: this.#demands.need, starved: false, mesh: this.#mesh }, now)
  }
}
