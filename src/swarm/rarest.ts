import type { Range, RangeSet } from '../content/range-set.ts'
import type { Source } from './source.ts'

/** Only the oldest runs compete, so blocks still arrive roughly in order and output can be written as they do. */
const RIVALS = 16

/**
 * The run that is both `open` and in `has` and that the fewest sources could send. Leaving the common ones for others
 * keeps every neighbour's uplink useful: with oldest first alone, a node that falls behind has nothing left to give.
 */
export function rarest(open: RangeSet, has: RangeSet, sources: Map<string, Source>): Range | undefined {
  let best: Range | undefined
  let fewest = Infinity
  let run = open.firstShared(has)
  for (let rivals = 0; run && rivals < RIVALS && fewest > 1; rivals++, run = open.firstShared(has, run[1])) {
    let holders = 0
    for (const source of sources.values()) if (source.has.has(run[0])) holders++
    if (holders < fewest) [best, fewest] = [run, holders]
  }
  return best
}
