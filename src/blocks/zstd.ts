import zstd from '@toondepauw/node-zstd'
import { BLOCK_SIZE } from '../content/limits.ts'
import { Frame, FrameKind } from './frames.ts'

const MAGIC = 0xfd2fb528
const RLE = 1

const encoder = new zstd.Encoder(1)
const decoder = new zstd.Decoder()

export const pack = (bytes: Buffer): Buffer => encoder.encodeSync(bytes)

/** Into a pooled frame. If the decoder's own buffer were kept, the collector would cost several times what decoding does. */
export function unpack({ key, index, payload }: Pick<Frame, 'key' | 'index' | 'payload'>): Frame {
  if (!isOneZstdBlock(payload)) throw new RangeError('a compressed block is not a single zstd block')
  const plain = decoder.decodeSync(payload)
  if (plain.length > BLOCK_SIZE) throw new RangeError('a compressed block is too large')
  const frame = Frame.take({ kind: FrameKind.block, key, index }, plain.length)
  plain.copy(frame.payload)
  return frame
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
