// Each element minus the base's, as integers that wrap around. Floats that are close have close bit patterns, so this
// needs to know nothing of them, and gives every NaN back exactly.
import { viewOf } from '../content/hash.ts'

export type Width = 1 | 2 | 4

export interface Coding {
  /** Of an element, in bytes. */
  width: Width
  /** Every element has a difference. Otherwise only those that changed do, each with the gap before it. */
  dense: boolean
}

/**
 * Like bytes lie together, so that they compress well. A difference's head is its lowest bits, and a top bit that says
 * whether it has a tail: the rest, as a varint. A dense head is a byte. A sparse one, mostly for ±1, is half a byte.
 */
export type Streams<Each> = [gaps: Each, heads: Each, tails: Each]

/** In place of a gap: this many elements are unchanged, and the gap goes on. */
const LONG_GAP = 255

/** No stream takes more bytes than this for each byte of the elements. */
export const MAX_GROWTH = 2

/** Zigzagged, so that small differences of either sign are small numbers. The result's 32 bits are unsigned. */
export function differenceAt(target: DataView, base: DataView, at: number, width: Width): number {
  let difference
  if (width === 2) difference = ((target.getUint16(at, true) - base.getUint16(at, true)) << 16) >> 16
  else if (width === 4) difference = (target.getInt32(at, true) - base.getInt32(at, true)) | 0
  else difference = ((target.getUint8(at) - base.getUint8(at)) << 24) >> 24
  return (difference << 1) ^ (difference >> 31)
}

function addAt(bytes: DataView, at: number, width: Width, zigzag: number): void {
  const difference = (zigzag >>> 1) ^ -(zigzag & 1)
  if (width === 2) bytes.setUint16(at, bytes.getUint16(at, true) + difference, true)
  else if (width === 4) bytes.setInt32(at, (bytes.getInt32(at, true) + difference) | 0, true)
  else bytes.setUint8(at, bytes.getUint8(at) + difference)
}

/** Writes how `target` differs from `base`, and returns how much of each stream that took. */
export function subtract(
  target: Uint8Array,
  base: Uint8Array,
  coding: Coding,
  into: Streams<Uint8Array>,
): Streams<number> {
  return (coding.dense ? subtractDense : subtractSparse)(viewOf(target), viewOf(base), coding.width, into)
}

/** Turns the base's `bytes` into the target's. Wrong streams give wrong bytes, and nothing worse. */
export function add(bytes: Uint8Array, coding: Coding, streams: Streams<Uint8Array>): void {
  return (coding.dense ? addDense : addSparse)(viewOf(bytes), coding.width, streams)
}

function subtractDense(target: DataView, base: DataView, width: Width, streams: Streams<Uint8Array>): Streams<number> {
  const heads = streams[1]
  const tails = new Varints(streams[2])
  const count = target.byteLength >> (width >> 1)
  for (let element = 0; element < count; element++) {
    const difference = differenceAt(target, base, element * width, width)
    if (difference >>> 7 === 0) heads[element] = difference
    else {
      heads[element] = difference | 0x80
      tails.write(difference >>> 7)
    }
  }
  return [0, count, tails.used]
}

function addDense(bytes: DataView, width: Width, streams: Streams<Uint8Array>): void {
  const heads = streams[1]
  const tails = new Varints(streams[2])
  const count = Math.min(heads.length, bytes.byteLength >> (width >> 1))
  for (let element = 0; element < count; element++) {
    const head = heads[element]!
    addAt(bytes, element * width, width, head < 0x80 ? head : (head & 0x7f) | (tails.read() << 7))
  }
}

function subtractSparse(target: DataView, base: DataView, width: Width, streams: Streams<Uint8Array>): Streams<number> {
  const [gaps, heads] = streams
  const tails = new Varints(streams[2])
  const length = target.byteLength
  let gapCount = 0
  let changes = 0
  for (let at = 0; ; at += width, changes++) {
    const change = nextChange(target, base, at, length, width)
    if (change === length) return [gapCount, (changes + 1) >> 1, tails.used]
    let gap = (change - at) >> (width >> 1)
    for (; gap >= LONG_GAP; gap -= LONG_GAP) gaps[gapCount++] = LONG_GAP
    gaps[gapCount++] = gap
    at = change
    const difference = differenceAt(target, base, at, width)
    const head = difference >>> 3 === 0 ? difference : (difference & 7) | 8
    if (head >= 8) tails.write(difference >>> 3)
    heads[changes >> 1] = changes & 1 ? heads[changes >> 1]! | (head << 4) : head
  }
}

function addSparse(bytes: DataView, width: Width, streams: Streams<Uint8Array>): void {
  const [gaps, heads] = streams
  const tails = new Varints(streams[2])
  const last = bytes.byteLength - width
  for (let index = 0, changes = 0, at = 0; index < gaps.length; index++) {
    const gap = gaps[index]!
    at += gap * width
    if (at > last) return
    if (gap === LONG_GAP) continue
    const head = (heads[changes >> 1]! >> (4 * (changes++ & 1))) & 15
    addAt(bytes, at, width, head < 8 ? head : (head & 7) | (tails.read() << 3))
    at += width
  }
}

/** The first element from `at` on that differs, or else `length`. */
function nextChange(target: DataView, base: DataView, at: number, length: number, width: Width): number {
  for (; at + 16 <= length; at += 16) {
    const first = target.getInt32(at, true) ^ base.getInt32(at, true)
    const second = target.getInt32(at + 4, true) ^ base.getInt32(at + 4, true)
    const third = target.getInt32(at + 8, true) ^ base.getInt32(at + 8, true)
    const fourth = target.getInt32(at + 12, true) ^ base.getInt32(at + 12, true)
    if ((first | second | third | fourth) === 0) continue
    // Without branches, which the processor would guess wrong. A word adds its count only if all before it gave 32.
    const last = trailingZeros(third) + (trailingZeros(third) >> 5) * trailingZeros(fourth)
    const later = trailingZeros(second) + (trailingZeros(second) >> 5) * last
    const bit = trailingZeros(first) + (trailingZeros(first) >> 5) * later
    return at + ((bit >> 3) & -width)
  }
  while (at < length && differenceAt(target, base, at, width) === 0) at += width
  return at
}

const trailingZeros = (word: number): number => 32 - Math.clz32(~word & (word - 1))

class Varints {
  used = 0
  readonly #bytes: Uint8Array

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes
  }

  write(value: number): void {
    for (; value >= 0x80; value >>>= 7) this.#bytes[this.used++] = value | 0x80
    this.#bytes[this.used++] = value
  }

  read(): number {
    let value = 0
    for (let bits = 0, byte = 0x80; byte >= 0x80 && this.used < this.#bytes.length; bits += 7) {
      byte = this.#bytes[this.used++]!
      value |= (byte & 0x7f) << bits
    }
    return value
  }
}
