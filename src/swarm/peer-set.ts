import type { Demands } from './demands.ts'
import type { DownloadDeps } from './download.ts'
import { TINY } from './shape.ts'
import type { Source } from './source.ts'
import type { Sources } from './sources.ts'
import type { SwarmDeps } from './swarm.ts'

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
/** The last to start may find every place taken, and would pay for a handshake with each peer only to be turned away. */
const INSIST = { afterRefusals: 4, whenShortOf: 3 }

/** A node's place in a mesh: a few sources at random, so that no node, the origin least of all, serves everyone. */
export class PeerSet {
  readonly #deps: SwarmDeps & DownloadDeps
  readonly #sources: Sources
  readonly #demands: Demands
  readonly #known: Set<string>
  #wanted = FEWEST
  /** Since it last had all the neighbours that it wants. */
  #refusals = 0

  constructor(deps: SwarmDeps & DownloadDeps, sources: Sources, demands: Demands) {
    this.#deps = deps
    this.#sources = sources
    this.#demands = demands
    this.#known = new Set(deps.peers())
  }

  start(publisher: string, now: number): void {
    const isConnected = this.#known.has(publisher) && this.#sources.isFresh(publisher, now)
    if (isConnected) this.#subscribe(publisher, false, now)
    if (!isConnected || this.#demands.need.size > TINY) this.fillUp(now)
  }

  meet(peer: string): void {
    this.#known.add(peer)
  }

  /** A peer has subscribed here, so it fetches too. Going both ways gives every uplink its share of work. */
  greet(peer: string, now: number): void {
    this.meet(peer)
    const local = [...this.#sources].filter((source) => !source.foreign && this.#isUseful(source))
    if (local.length < this.#wanted + SPARE && !this.#deps.isForeign(peer) && this.#sources.isFresh(peer, now))
      this.#subscribe(peer, false, now)
  }

  refused(): void {
    this.#refusals++
  }

  fillUp(now: number): void {
    const worthwhile = Math.floor(this.#demands.need.size / BLOCKS_PER_NEIGHBOUR)
    this.#wanted = Math.min(WANTED.local, Math.max(this.#wanted, worthwhile))
    const isNew = ({ answered, addedAt }: Source) => now - addedAt < (answered ? LATECOMER_MS : ANSWER_MS)
    const counted = [...this.#sources].filter((source) => this.#isUseful(source) || isNew(source))
    const abroad = counted.filter(({ foreign }) => foreign).length
    const short = this.#wanted - (counted.length - abroad)
    if (short <= 0) this.#refusals = 0
    const starved = this.#refusals >= INSIST.afterRefusals && short >= INSIST.whenShortOf
    for (const peer of this.#nearest(short, false, now)) this.#subscribe(peer, starved, now)
    for (const peer of this.#nearest(WANTED.foreign - abroad, true, now)) this.#subscribe(peer, false, now)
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

  #isUseful(source: Source): boolean {
    return source.dependable && (source.fetching || source.supplies(this.#demands.need))
  }

  #subscribe(peer: string, starved: boolean, now: number): void {
    this.#sources.open(peer, { type: 'subscribe', blocks: this.#demands.need, starved }, now)
  }
}
