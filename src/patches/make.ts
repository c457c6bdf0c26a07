import fs from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import type { Range } from '../base/range-set.ts'
import { writeFully } from '../base/write-fully.ts'
import { asBuffer, hashAt } from '../content/hash.ts'
import type { Layout } from '../content/layout.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import { Base } from './base.ts'
import { Countdown } from './countdown.ts'
import { estimateSize } from './estimate.ts'
import { Guesses } from './guesses.ts'
import { encodeIndex, type IndexRow, MAX_SEGMENTS, SEGMENT_BLOCKS, sizeOfIndex } from './patch-index.ts'
import { SegmentMaker } from './segment-maker.ts'
import { type Version, VersionReader, Window } from './version.ts'

export interface Pair {
  base: Version
  target: Version
}

export interface MakeJob extends Pair {
  /** Where to write the patch. */
  path: string
  maxSize?: number
  /** The memory of a `Countdown` to the end of the job. */
  countdown?: SharedArrayBuffer
}

export interface Made {
  size: number
  /** How much of the target it rebuilds. The rest is left out. */
  coveredBytes: number
}

/** One segment's blocks, and the shift at which the base has their piece, if it does. */
interface Run {
  blocks: Range
  shift?: number
}

/** About how large the patch would be, from a few samples. Infinity if the base seems to be of no help. */
export function estimatePatch(pair: Pair): number {
  using base = new VersionReader(pair.base)
  using target = new VersionReader(pair.target)
  const runs = runsOf(pair, base.layout, target.layout)
  if (runs.length === 0 || runs.length > MAX_SEGMENTS) return Infinity
  const changed = runs.filter(({ shift }) => shift === undefined).map(({ blocks }) => blocks)
  const deps = { base: new Base(base), target, guesses: new Guesses(base, target) }
  return sizeOfIndex(runs.length) + (changed.length > 0 ? estimateSize(deps, changed) : 0)
}

/** The same versions always give the same patch. Returns nothing if it grows too large, and leaves the file. */
export async function makePatch(job: MakeJob): Promise<Made | undefined> {
  const { maxSize = Infinity } = job
  using base = new VersionReader(job.base)
  using target = new VersionReader(job.target)
  const runs = runsOf(job, base.layout, target.layout)
  if (runs.length > MAX_SEGMENTS) return undefined

  const maker = new SegmentMaker(new Base(base), new Guesses(base, target))
  const window = new Window(target)
  const made = { size: sizeOfIndex(runs.length), coveredBytes: 0 }
  const rows: IndexRow[] = []
  const countdown = new Countdown(job.countdown)
  let changed = runs.filter(({ shift }) => shift === undefined).length
  using patch = createFile(job.path)
  for (const { blocks, shift } of runs) {
    const [address, size] = [blocks[0] * BLOCK_SIZE, target.layout.sizeOfBlocks([blocks])]
    const segment =
      shift === undefined
        ? countdown.time(--changed, () => maker.make(window.at(address, size), address))
        : maker.copy(size, shift)
    rows.push({ size, length: segment?.length ?? 0 })
    if (segment) {
      if (made.size + segment.length > maxSize) return undefined
      writeFully(patch.fd, segment, made.size)
      made.size += segment.length
      made.coveredBytes += size
    }
    // zstd's buffers are freed only between turns of the event loop.
    await setImmediate()
  }
  writeFully(patch.fd, encodeIndex(rows), 0)
  return made
}

const pieceIdIn = ({ manifest }: Version, piece: number): string => hashAt(asBuffer(manifest.pieceIds), piece)

function runsOf({ base, target }: Pair, baseLayout: Layout, layout: Layout): Run[] {
  const basePieces = new Map<string, number>()
  for (let piece = 0; piece < baseLayout.pieceCount; piece++) basePieces.set(pieceIdIn(base, piece), piece)
  return Array.from(layout.runs(layout.allBlocks, SEGMENT_BLOCKS), (blocks) => {
    const piece = layout.pieceOf(blocks[0])
    const same = basePieces.get(pieceIdIn(target, piece))
    if (same === undefined) return { blocks }
    return { blocks, shift: (baseLayout.blocksOfPiece(same)[0] - layout.blocksOfPiece(piece)[0]) * BLOCK_SIZE }
  })
}

function createFile(path: string): { fd: number } & Disposable {
  const fd = fs.openSync(path, 'w')
  return { fd, [Symbol.dispose]: () => fs.closeSync(fd) }
}
