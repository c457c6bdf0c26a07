// Each element minus the base's, as integers that wrap around. Floats that are close have close bit patterns, so this
// needs to know nothing of them, and gives every NaN back exactly.

export type Width = 1 | 2 | 4

export interface Coding {
  /** Of an element, in bytes. */
  width: Width
  /** Every element has a difference. Otherwise only those that changed do, each with the gap before it. */
  dense: boolean
}

/** Like bytes lie together, so that they compress well. A difference is a zigzagged varint, cut after its first byte. */
export type Streams<Each> = [gaps: Each, heads: Each, tails: Each]

/** In place of a gap: this many elements are unchanged, and the gap goes on. */
const LONG_GAP = 255
const MORE = 0x80

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length)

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

/** The first element from `at` on that differs, or else `length`. */
function nextChange(target: DataView, base: DataView, at: number, length: number, width: Width): number {
  for (; at + 4 <= length; at += 4) {
    const changedBits = target.getInt32(at, true) ^ base.getInt32(at, true)
    if (changedBits !== 0) return at + (((31 - Math.clz32(changedBits & -changedBits)) >> 3) & -width)
  }
  while (at < length && differenceAt(target, base, at, width) === 0) at += width
  return at
}

/** Writes how `target` differs from `base`, and returns how much of each stream that took: at most `target.length`. */
export function subtract(
  target: Uint8Array,
  base: Uint8Array,
  { width, dense }: Coding,
  [gaps, heads, tails]: Streams<Uint8Array>,
): Streams<number> {
  const targetView = viewOf(target)
  const baseView = viewOf(base)
  const { length } = target
  let gapCount = 0
  let headCount = 0
  let tailCount = 0
  for (let at = 0; at < length; at += width) {
    if (!dense) {
      const change = nextChange(targetView, baseView, at, length, width)
      if (change === length) break
      let gap = (change - at) >> (width >> 1)
      for (; gap >= LONG_GAP; gap -= LONG_GAP) gaps[gapCount++] = LONG_GAP
      gaps[gapCount++] = gap
      at = change
    }
    let rest = differenceAt(targetView, baseView, at, width)
    if (rest >>> 7 === 0) heads[headCount++] = rest
    else {
      heads[headCount++] = rest | MORE
      for (rest >>>= 7; rest >= MORE; rest >>>= 7) tails[tailCount++] = rest | MORE
      tails[tailCount++] = rest
    }
  }
  return [gapCount, headCount, tailCount]
}

/** Turns the base's `bytes` into the target's. Wrong streams give wrong bytes, and nothing worse. */
export function add(bytes: Uint8Array, { width, dense }: Coding, [gaps, heads, tails]: Streams<Uint8Array>): void {
  const view = viewOf(bytes)
  const last = bytes.length - width
  let gapCount = 0
  let tailCount = 0
  for (let headCount = 0, at = 0; headCount < heads.length; headCount++, at += width) {
    for (let gap = LONG_GAP; !dense && gap === LONG_GAP && gapCount < gaps.length; at += gap * width)
      gap = gaps[gapCount++]!
    if (at > last) return
    let byte = heads[headCount]!
    let zigzag = byte & ~MORE
    for (let bits = 7; byte >= MORE && tailCount < tails.length; bits += 7) {
      byte = tails[tailCount++]!
      zigzag |= (byte & ~MORE) << bits
    }
    addAt(view, at, width, zigzag)
  }
}
