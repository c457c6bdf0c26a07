import type { RangeSet } from '../base/range-set.ts'
import type { Join } from './messages.ts'

interface Asker {
  peer: string
  foreign: boolean
  need: RangeSet
}

/** The asker becomes a successor, unless it has a `referral`. Either way it may have put others out of their places. */
export interface Admission {
  referral?: string[]
  ousted: { peer: string; referral: string[] }[]
}

const MAX_REMEMBERED = 14

/**
 * A node's part of the distributed queue that forms a chain. The first to ask becomes its successor, and each later one
 * is referred to the one before, so that few ever walk the chain to find its tail.
 */
export class Queue {
  readonly #successors = new Map<string, Asker>()
  /** Those that were sent towards the tail, the latest first. */
  #referred: Asker[] = []

  get successors(): string[] {
    return [...this.#successors.keys()]
  }

  has(peer: string): boolean {
    return this.#successors.has(peer)
  }

  join(peer: string, foreign: boolean, { blocks: need, skip, oust, limit }: Join): Admission {
    const asker = { peer, foreign, need }
    const isRival = (other: Asker) => !skip.includes(other.peer) && overlap(other.need, need)
    const rivals = [...this.#successors.values()].filter(isRival)
    // A chain leaves a zone only at its last node there, unless that is slow.
    const ousted = rivals.filter((rival) => oust.includes(rival.peer) || (rival.foreign && !foreign && !limit))
    for (const other of ousted) this.remove(other.peer)
    const successor = rivals.find((rival) => this.has(rival.peer))
    if (!successor) this.#successors.set(peer, asker)
    return {
      referral: successor && this.#refer(asker, successor, (other) => isRival(other) && !oust.includes(other.peer)),
      ousted: ousted.map((other) => ({ peer: other.peer, referral: this.#refer(other, successor ?? asker, isRival) })),
    }
  }

  /** The successor has named a node that is far down the chain. */
  note(successor: string, landmark: string): void {
    const asker = this.#successors.get(successor)
    if (asker) this.#remember({ ...asker, peer: landmark })
  }

  remove(peer: string): void {
    this.#successors.delete(peer)
  }

  /** Names the latest of this zone, then the successor. One from abroad also hears of those that may be its zone-mates. */
  #refer(asker: Asker, successor: Asker, isFit: (other: Asker) => boolean): string[] {
    const others = this.#referred.filter((other) => other.peer !== asker.peer)
    const latest = others.find((other) => !other.foreign && isFit(other)) ?? successor
    const abroad = others.filter((other) => asker.foreign && other.foreign && isFit(other))
    this.#remember(asker)
    return [...new Set([latest, successor, ...abroad].map(idOf))]
  }

  #remember(asker: Asker): void {
    this.#referred = [asker, ...this.#referred.filter((other) => other.peer !== asker.peer)].slice(0, MAX_REMEMBERED)
  }
}

const idOf = ({ peer }: Asker): string => peer

/** Nodes that want different parts have nothing to pass on to each other. */
const overlap = (a: RangeSet, b: RangeSet): boolean => 2 * a.intersect(b).size >= Math.min(a.size, b.size)
