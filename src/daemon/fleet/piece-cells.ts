import { RangeSet } from '../../base/range-set.ts'

export const MAX_CELLS = 128

/**
 * The pieces that a node holds, in a size that does not grow with the broadcast: a digit for each piece, or for each
 * run of pieces if there are many. 0 is none of the run, 9 is all of it.
 */
export function cellsOf(held: RangeSet, pieces: number): string {
  const count = Math.min(pieces, MAX_CELLS)
  const digits = Array.from({ length: count }, (_, cell) => {
    const run = RangeSet.of(Math.floor((cell * pieces) / count), Math.floor(((cell + 1) * pieces) / count))
    const share = run.intersect(held).size / run.size
    return share === 1 ? 9 : Math.ceil(share * 8)
  })
  return digits.join('')
}
