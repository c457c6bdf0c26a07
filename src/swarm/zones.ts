import { RangeSet } from '../base/range-set.ts'
import type { Source } from './source.ts'

/** The nodes of a zone take turns at bringing blocks in, by stripes of this many. */
const STRIPE = 16
/** How far ahead of its first missing block a node brings blocks in. */
const LOOKAHEAD = 128 * STRIPE

/**
 * Which of the `open` blocks this node may fetch from other zones: those that no zone-mate holds, in the stripes
 * that fall to it. Each node works this out alone, and neighbours agree without a message.
 */
export function blocksToImport(self: string, sources: Source[], open: RangeSet): RangeSet {
  const mates = sources.filter((source) => !source.foreign && source.trusted)
  const absent = open.clone()
  for (const mate of mates) absent.deleteAll(mate.has).deleteAll(mate.reserve)
  const rivals = mates.filter((mate) => mate.fetching).map((mate) => seedOf(mate.id))
  if (rivals.length === 0 || absent.isEmpty) return absent

  const own = seedOf(self)
  const mine = new RangeSet()
  const first = Math.floor(absent.next() / STRIPE)
  for (let stripe = first; stripe < first + LOOKAHEAD / STRIPE; stripe++) {
    const score = mix(own, stripe)
    if (rivals.every((rival) => score >= mix(rival, stripe))) mine.add(stripe * STRIPE, (stripe + 1) * STRIPE)
  }
  return absent.intersect(mine)
}

function seedOf(id: string): number {
  let seed = 0
  for (let index = 0; index < id.length; index++) seed = mix(seed, id.charCodeAt(index))
  return seed
}

function mix(a: number, b: number): number {
  let bits = Math.imul(a ^ Math.imul(b + 1, 0x9e3779b1), 0x85ebca6b)
  bits = Math.imul(bits ^ (bits >>> 15), 0xc2b2ae35)
  return bits ^ (bits >>> 16)
}
