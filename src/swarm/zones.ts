import { RangeSet } from '../base/range-set.ts'
import { mix, rankOf } from './rank.ts'
import type { Source } from './source.ts'

/** The nodes of a zone take turns at bringing blocks in, by stripes of this many. */
const STRIPE = 16
/** How far ahead of its first missing block a node brings blocks in. */
const LOOKAHEAD = 128 * STRIPE

/**
 * Which of the blocks that are `absent` from its zone this node may fetch from others: those in the stripes that fall
 * to it. Each node works this out alone, and neighbours agree without a message.
 */
export function shareToImport(self: string, sources: Source[], absent: RangeSet): RangeSet {
  const mates = sources.filter((source) => !source.foreign && source.dependable)
  const rivals = mates.filter((mate) => mate.fetching).map((mate) => rankOf(mate.id))
  if (rivals.length === 0 || absent.isEmpty) return absent

  const own = rankOf(self)
  const mine = new RangeSet()
  const first = Math.floor(absent.next() / STRIPE)
  for (let stripe = first; stripe < first + LOOKAHEAD / STRIPE; stripe++) {
    const score = mix(own, stripe)
    if (rivals.every((rival) => score >= mix(rival, stripe))) mine.add(stripe * STRIPE, (stripe + 1) * STRIPE)
  }
  return absent.intersect(mine)
}
