import { bisect, type Range } from '../base/range-set.ts'
import { BLOCK_SIZE, KIB } from '../content/limits.ts'
import type { Anchors } from './anchors.ts'
import type { Base } from './base.ts'
import { bestFit, CHEAP } from './fit.ts'
import type { Guesses } from './guesses.ts'
import { type VersionReader, Window } from './version.ts'

const SAMPLES = 32
const SAMPLE_SIZE = 2 * KIB
/** What follows an anchor may be another file, so a hit is judged by less. */
const HIT_SIZE = 256
const MAX_HITS = 32
/** Its multiples, less their whole parts, spread evenly and fall into step with no layout. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2

export interface EstimateDeps {
  base: Base
  target: VersionReader
  guesses: Guesses
}

/** One way to line a sample up. It gives the differences' share of the sample's size, if it finds any that pay. */
interface Way {
  shareAt(address: number): number | undefined
  /** It is given up after this many misses in a row. That is what makes unrelated content cheap. */
  patience: number
}

/** About how large a patch for these runs of the target would be, or Infinity if the base seems to be of no help. */
export function estimateSize(deps: EstimateDeps, runs: Range[]): number {
  const { layout } = deps.target
  const ways = waysOf(deps).map((way) => ({ ...way, misses: 0 }))
  const shares: number[] = []
  for (const address of samplesOf(runs.map((run) => [run[0] * BLOCK_SIZE, layout.sizeOfBlocks([run])]))) {
    for (const way of ways.filter(({ misses, patience }) => misses < patience)) {
      const share = way.shareAt(address)
      way.misses = share === undefined ? way.misses + 1 : 0
      if (share === undefined) continue
      shares.push(share)
      break
    }
  }
  if (shares.length === 0) return Infinity
  return (layout.sizeOfBlocks(runs) * shares.reduce((sum, share) => sum + share)) / SAMPLES
}

function waysOf({ base, target, guesses }: EstimateDeps): Way[] {
  const window = new Window(target)
  const compare = (ours: Buffer, address: number, from: number) =>
    bestFit(ours, base.at(from, ours.length), address)?.share

  function asGuessed(address: number): number | undefined {
    const { end, shift } = guesses.at(address)
    if (shift === undefined) return undefined
    return compare(window.at(address, Math.min(SAMPLE_SIZE, end - address)), address, address + shift)
  }

  function byAnchors(address: number, anchors: Anchors, maxShare: number): number | undefined {
    const bytes = window.at(address, anchors.stride + HIT_SIZE)
    for (const hit of anchors.search(bytes, 0, anchors.stride, MAX_HITS)) {
      const share = compare(bytes.subarray(hit.at, hit.at + HIT_SIZE), address + hit.at, hit.address)
      if (share !== undefined && share <= maxShare) return share
    }
    return undefined
  }

  return [
    { shareAt: asGuessed, patience: SAMPLES },
    // A poor fit after an exact hit is only one of a table's many rows that are alike.
    { shareAt: (address) => byAnchors(address, base.coarseAnchors, CHEAP), patience: 13 },
    // Signs help with most of a target, or with none of it.
    { shareAt: (address) => byAnchors(address, base.signAnchors, 1), patience: 5 },
  ]
}

/** Addresses that are spread over these bytes, as any few in a row are too. */
function samplesOf(extents: [address: number, size: number][]): number[] {
  let total = 0
  const ends = extents.map(([, size]) => (total += size))
  return Array.from({ length: SAMPLES }, (_, sample) => {
    const offset = Math.floor((((sample + 1) * GOLDEN_RATIO) % 1) * total)
    const extent = bisect(ends.length, (index) => ends[index]! > offset)
    return extents[extent]![0] + offset - (ends[extent - 1] ?? 0)
  })
}
