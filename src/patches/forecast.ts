import type { Range } from '../base/range-set.ts'
import { BLOCK_SIZE, KIB } from '../content/limits.ts'
import type { Anchors } from './anchors.ts'
import type { Base } from './base.ts'
import { estimate } from './estimate.ts'
import type { Guesses } from './guesses.ts'
import { type VersionReader, Window } from './version.ts'

/** If the base helps with a fifth of the target, all of these miss about one time in a hundred. */
const SAMPLES = 32
const SAMPLE_SIZE = 2 * KIB
/** What follows an anchor may be another file, so a hit is judged by less. */
const HIT_SIZE = 256
const MAX_HITS = 16
/** Its multiples, less their whole parts, spread evenly and fall into step with no layout. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2

export interface ForecastDeps {
  base: Base
  target: VersionReader
  guesses: Guesses
}

/** About how large a patch for these runs of the target would be, or Infinity if the base seems to be of no help. */
export function forecastSize({ base, target, guesses }: ForecastDeps, runs: Range[]): number {
  const window = new Window(target)
  const shareAt = (ours: Buffer, address: number, from: number) =>
    estimate(ours, base.at(from, ours.length), address)?.share

  function asGuessed(address: number): number | undefined {
    const { end, shift } = guesses.at(address)
    if (shift === undefined) return undefined
    return shareAt(window.at(address, Math.min(SAMPLE_SIZE, end - address)), address, address + shift)
  }

  function byAnchors(address: number, anchors: Anchors): number | undefined {
    const bytes = window.at(address, anchors.stride + HIT_SIZE)
    let hits = 0
    for (const hit of anchors.search(bytes, 0, anchors.stride)) {
      const share = shareAt(bytes.subarray(hit.at, hit.at + HIT_SIZE), address + hit.at, hit.address)
      if (share !== undefined || ++hits === MAX_HITS) return share
    }
    return undefined
  }

  const { layout } = target
  const shares = Array.from(samplesOf(runs.map((run) => [run[0] * BLOCK_SIZE, layout.sizeOfBlocks([run])])))
    .map(
      (address) => asGuessed(address) ?? byAnchors(address, base.coarseAnchors) ?? byAnchors(address, base.signAnchors),
    )
    .filter((share) => share !== undefined)
  if (shares.length === 0) return Infinity
  return (layout.sizeOfBlocks(runs) * shares.reduce((sum, share) => sum + share)) / SAMPLES
}

/** One address in each of `SAMPLES` equal parts of these bytes. */
function* samplesOf(extents: [address: number, size: number][]): Generator<number> {
  const part = extents.reduce((sum, [, size]) => sum + size, 0) / SAMPLES
  const offsetOf = (sample: number) => Math.floor((sample + ((sample * GOLDEN_RATIO) % 1)) * part)
  let [sample, passed] = [0, 0]
  for (const [address, size] of extents) {
    for (; sample < SAMPLES && offsetOf(sample) < passed + size; sample++) yield address + offsetOf(sample) - passed
    passed += size
  }
}
