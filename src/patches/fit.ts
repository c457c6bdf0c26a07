// Judges from a sample whether some bytes are worth coding as differences, and finds out what their elements are.
import { compress } from '../base/zstd.ts'
import { asBuffer, viewOf } from '../content/hash.ts'
import { KIB } from '../content/limits.ts'
import { type Coding, differenceAt, type Width } from './differences.ts'

/** Elements of `width` bytes, which start at the addresses that leave `phase` when divided by it. */
export interface Grid {
  width: Width
  phase: number
}

export interface Fit {
  grid: Grid
  coding: Coding
  /** The differences' size, as a share of the bytes'. */
  share: number
}

/** Of those that fit equally well, the earliest is taken. */
const GRIDS: Grid[] = ([2, 1, 4] as const).flatMap((width) =>
  Array.from({ length: width }, (_, phase) => ({ width, phase })),
)
const SAMPLE = { runs: 16, runSize: 64 }
/** A sample with few changes fits some grid by chance, so another must beat the usual one by this many bits. */
const SWITCH_BITS = 16
/** From this share of changed elements on, gaps save nothing and cost time. */
const DENSE_FROM = 0.5
/** Differences that take less than this share always pay. */
export const CHEAP = 0.08
/** Others must beat zstd by this factor, because blocks of floats travel in less than zstd gives. */
const MARGIN = 0.85
/** The differences between unrelated floats take a little more than this. */
const MAX_SHARE = 0.7

/** How many bytes from `address` on come before the grid's next element. */
export const leadOf = ({ width, phase }: Grid, address: number): number => (phase + width - (address % width)) % width

/** `target` lies at `address`. Returns nothing if it is cheaper to send as it is. */
export function bestFit(target: Uint8Array, base: Uint8Array, address: number, usual = GRIDS[0]!): Fit | undefined {
  const sample = { target: viewOf(target), base: viewOf(base), address }
  let best = measure(sample, usual)
  let bitsToBeat = best.bits - SWITCH_BITS
  for (const grid of GRIDS) {
    if (grid === usual || best.bits <= SWITCH_BITS) continue
    const other = measure(sample, grid)
    if (other.bits < bitsToBeat) [best, bitsToBeat] = [other, other.bits]
  }
  if (best.share > MAX_SHARE) return undefined
  return best.share < CHEAP || best.share < MARGIN * compressedShare(target) ? best : undefined
}

interface Sample {
  target: DataView
  base: DataView
  address: number
}

function measure({ target, base, address }: Sample, grid: Grid): Fit & { bits: number } {
  const { width } = grid
  const length = target.byteLength
  const spacing = Math.max(SAMPLE.runSize, Math.floor(length / SAMPLE.runs / 4) * 4)
  let elements = 0
  let changed = 0
  let magnitudes = 0
  for (let run = leadOf(grid, address); run < length; run += spacing) {
    const last = Math.min(run + SAMPLE.runSize, length) - width
    for (let at = run; at <= last; at += width) {
      const magnitude = 32 - Math.clz32(differenceAt(target, base, at, width))
      elements++
      changed += (magnitude + 31) >> 5
      magnitudes += magnitude
    }
  }
  if (elements === 0) return { grid, coding: { width, dense: false }, share: Infinity, bits: Infinity }
  const density = changed / elements
  // Saying how long a difference is takes more than its leading 1 saves: about two bits, but none if most are ±1.
  const bits = elements * entropy(density) + magnitudes + 2 * density * changed
  return { grid, coding: { width, dense: density >= DENSE_FROM }, share: bits / (8 * width * elements), bits }
}

/** In bits, of a coin that shows heads this often. */
const entropy = (odds: number): number =>
  odds === 0 || odds === 1 ? 0 : -odds * Math.log2(odds) - (1 - odds) * Math.log2(1 - odds)

function compressedShare(bytes: Uint8Array): number {
  const sample = asBuffer(bytes.subarray(0, 2 * KIB))
  return Math.min(1, compress(sample).length / sample.length)
}
