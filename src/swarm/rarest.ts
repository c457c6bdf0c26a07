import type { Range, RangeSet } from '../content/range-set.ts'
import type { Source } from './source.ts'

const RIVALS = 16

/**
 * The run that is both `open` and in `has` and that the fewest sources could send. Leaving the common ones for others
 * keeps every neighbour's uplink useful: with oldest first alone, a node that falls behind has nothing left to give.
 * A run that starts below `behind` has been passed over for long enough. Output is written in order, and waits for it.
 */
export function rarest(open: RangeSet, has: RangeSet, sources: Map<string, Source>, behind: number): Range | undefined {
  let best: Range | undefined
  let fewest = Infinity
  let run = open.firstShared(has)
  if (run && run[0] < behind) return run
  for (let rivals = 0; run && rivals < RIVALS && fewest > 1; rivals++, run = open.firstShared(has, run[1])) {
    let holders = 0
    for (const source of sources.values()) if (source.has.has(run[0])) holders++
    if (holders < fewest) [best, fewest] = [run, holders]
  }
  return best
}
