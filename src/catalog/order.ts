import type { Target } from './record.ts'

/** Where a far number stands among the others, since it says nothing of that itself. */
export interface FarPlace {
  /** The number that the count had come to. */
  before: number
  /** The publisher's clock, or more if that is needed to follow the far numbers that it knew. */
  rank: number
}

type Placed = Target & { place?: FarPlace }

const countOf = ({ number, place }: Placed): number => (place ? place.before - 0.5 : number)

/** A name comes after all that its publisher knew of. */
export const oldestFirst = (a: Placed, b: Placed): number =>
  countOf(a) - countOf(b) ||
  (a.place?.rank ?? 0) - (b.place?.rank ?? 0) ||
  a.number - b.number ||
  (a.digest < b.digest ? -1 : 1)
