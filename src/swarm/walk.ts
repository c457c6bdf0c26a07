import type { Join } from './messages.ts'
import { rankOf } from './rank.ts'

/** A node to ask for a place. */
export interface Lead {
  peer: string
  referred: boolean
  /** Who named it. */
  via?: Lead
}

/** How many zone-mates to ask before a publisher that must be dialled, and in all. */
const MATES = { first: 6, most: 13 }

/** One search for a predecessor: whom to ask next, following referrals depth first. */
export class Walk {
  readonly #isForeign: (peer: string) => boolean
  readonly #leads: Lead[]
  readonly #followed = new Set<string>()
  readonly #skip: string[] = []
  readonly #oust: string[] = []
  #current?: Lead

  /** The publisher keeps the queue. To spare it handshakes, its strangers queue at the lowest-ranked peer they have. */
  constructor(publisher: string, peers: string[], isForeign: (peer: string) => boolean) {
    const mates = peers.filter((peer) => !isForeign(peer)).sort((a, b) => rankOf(a) - rankOf(b))
    const order = mates.filter((peer) => peer !== publisher).slice(0, MATES.most)
    const place = isForeign(publisher) ? order.length : MATES.first
    order.splice(mates.includes(publisher) ? 0 : place, 0, publisher)
    this.#leads = order.map((peer) => ({ peer, referred: false }))
    this.#isForeign = isForeign
  }

  /** Starts with the nodes before a predecessor, to take its place. */
  overtake(predecessor: string, upstream: string[]): void {
    this.#oust.push(predecessor)
    this.#leads.unshift(...upstream.map((peer) => ({ peer, referred: true })))
  }

  next(): ({ peer: string } & Pick<Join, 'referred' | 'skip' | 'oust'>) | undefined {
    const [skip, oust] = [this.#skip, this.#oust]
    do this.#current = this.#leads.shift()
    while (this.#current && [...skip, ...oust].includes(this.#current.peer))
    if (!this.#current) return undefined
    const { peer, referred } = this.#current
    if (referred) this.#followed.add(peer)
    return { peer, referred, skip, oust }
  }

  /** The one that was asked has named others. */
  referred(peers: string[]): void {
    const fresh = peers.filter((peer) => !this.#followed.has(peer))
    fresh.sort((a, b) => Number(this.#isForeign(a)) - Number(this.#isForeign(b)))
    this.#leads.unshift(...fresh.map((peer) => ({ peer, referred: true, via: this.#current })))
  }

  /** The one that was asked is of no use, or gives no answer. Whoever named it is told. */
  failed(how: 'useless' | 'silent'): void {
    const { peer, via } = this.#current!
    // One that nobody has named may simply not have started yet.
    if (how === 'useless' && !via) return
    ;(how === 'useless' ? this.#skip : this.#oust).push(peer)
    if (via) this.#leads.unshift(via)
  }
}
