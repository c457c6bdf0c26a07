import zstd from '@toondepauw/node-zstd'

const MAGIC = 0xfd2fb528
const RLE = 1

const encoder = new zstd.Encoder(1)
const decoder = new zstd.Decoder()

/** For at most 64 KiB, if `decompress` is to take the result. */
export const compress = (bytes: Buffer): Buffer => encoder.encodeSync(bytes)

/** Gives at most 128 KiB, whoever made the input. */
export function decompress(packed: Buffer): Buffer {
  if (!isOneZstdBlock(packed)) throw new RangeError('a compressed block is not a single zstd block')
  return decoder.decodeSync(packed)
}

/**
 * The decoder takes no limit on its output, but the format has one: a zstd block yields at most 128 KiB.
 * So one frame of one block, which is what 64 KiB compress to, cannot blow up. See RFC 8878, section 3.1.1.
 */
function isOneZstdBlock(packed: Buffer): boolean {
  if (packed.length < 9 || packed.readUInt32LE(0) !== MAGIC) return false
  const descriptor = packed.readUInt8(4)
  const singleSegment = (descriptor & 0x20) !== 0
  const contentSizeBytes = [Number(singleSegment), 2, 4, 8][descriptor >> 6]!
  const hasDictionaryOrChecksum = (descriptor & 0x07) !== 0
  const blockAt = 5 + Number(!singleSegment) + contentSizeBytes
  if (hasDictionaryOrChecksum || packed.length < blockAt + 3) return false
  const block = packed.readUIntLE(blockAt, 3)
  const isLast = (block & 1) === 1
  const length = ((block >> 1) & 3) === RLE ? 1 : block >> 3
  return isLast && packed.length === blockAt + 3 + length
}
