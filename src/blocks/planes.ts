// Floating-point numbers look like noise to zstd, but for their exponents, which are few. So a block is dealt into four
// planes, of every fourth byte, and only the planes with few values are entropy-coded. Nothing need be known of its format.
import { constants, deflateRawSync, inflateRawSync } from 'node:zlib'
import { viewOf } from '../content/hash.ts'
import { BLOCK_SIZE } from '../content/limits.ts'

const PLANES = [0, 1, 2, 3]
const ALL = 0b1111
const HEADER_SIZE = 3
/** Noise shows about 160 values in as many samples as a byte has values. */
const SKEWED_BELOW = 110

const dealt = Buffer.alloc(BLOCK_SIZE)
const gathered = Buffer.alloc(BLOCK_SIZE)
const seen = new Uint8Array(256)

const planeOf = (plane: number, size: number) => dealt.subarray((plane * size) / 4, ((plane + 1) * size) / 4)
const planesIn = (mask: number, size: number) =>
  PLANES.filter((plane) => mask & (1 << plane)).map((plane) => planeOf(plane, size))

/** The first byte says which planes are coded, and is never all or none of them. */
export const isPlanes = (packed: Buffer): boolean => packed[0]! > 0 && packed[0]! < ALL

/** Only if some of the block's planes are noise, and others are not. */
export function packPlanes(block: Buffer): Buffer | undefined {
  const size = block.length
  if (size === 0 || size % 4 !== 0) return undefined
  deal(viewOf(block), viewOf(dealt), size)
  const mask = PLANES.reduce((mask, plane) => mask | (Number(isSkewed(planeOf(plane, size))) << plane), 0)
  if (mask === 0 || mask === ALL) return undefined
  const header = Buffer.alloc(HEADER_SIZE, mask)
  header.writeUInt16BE(size / 4, 1)
  const coded = deflateRawSync(Buffer.concat(planesIn(mask, size)), { strategy: constants.Z_HUFFMAN_ONLY })
  return Buffer.concat([header, ...planesIn(~mask, size), coded])
}

/** The result lasts until the next call. */
export function unpackPlanes(packed: Buffer): Buffer {
  const [mask, size] = [packed.readUInt8(0), packed.readUInt16BE(1) * 4]
  if (size > BLOCK_SIZE) throw new RangeError('a compressed block is too large')
  const rest = fill(planesIn(~mask, size), packed.subarray(HEADER_SIZE))
  const coded = inflateRawSync(rest, { maxOutputLength: BLOCK_SIZE, chunkSize: BLOCK_SIZE })
  fill(planesIn(mask, size), coded)
  gather(viewOf(dealt), viewOf(gathered), size)
  return gathered.subarray(0, size)
}

/** Returns what is left of `bytes`. */
function fill(planes: Buffer[], bytes: Buffer): Buffer {
  return planes.reduce((left, plane) => {
    if (left.copy(plane) < plane.length) throw new RangeError('a compressed block is cut short')
    return left.subarray(plane.length)
  }, bytes)
}

function isSkewed(plane: Buffer): boolean {
  let values = 0
  seen.fill(0)
  for (let sample = 0; sample < seen.length; sample++) {
    const value = plane[Math.floor((sample * plane.length) / seen.length)]!
    values += 1 - seen[value]!
    seen[value] = 1
  }
  return values < SKEWED_BELOW
}

/** The whole block is first rotated by a bit. That moves signs out of the way, and gives an 8-bit exponent a byte to itself. */
function deal(block: DataView, planes: DataView, size: number): void {
  const step = size / 4
  let carry = block.getInt32(size - 4, true) >>> 31
  for (let from = 0, to = 0; from < size; from += 4, to++) {
    const word = block.getInt32(from, true)
    const rotated = (word << 1) | carry
    carry = word >>> 31
    planes.setUint8(to, rotated)
    planes.setUint8(to + step, rotated >> 8)
    planes.setUint8(to + 2 * step, rotated >> 16)
    planes.setUint8(to + 3 * step, rotated >> 24)
  }
}

function gather(planes: DataView, block: DataView, size: number): void {
  const step = size / 4
  let carry = planes.getUint8(0) << 31
  for (let to = size - 4, from = step - 1; to >= 0; to -= 4, from--) {
    const rotated =
      planes.getUint8(from) |
      (planes.getUint8(from + step) << 8) |
      (planes.getUint8(from + 2 * step) << 16) |
      (planes.getUint8(from + 3 * step) << 24)
    block.setInt32(to, (rotated >>> 1) | carry, true)
    carry = rotated << 31
  }
}
