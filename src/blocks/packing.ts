import { discard } from '../base/garbage.ts'
import { compress, decompress } from '../base/zstd.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import { Frame, FrameKind } from './frames.ts'
import { isPlanes, packPlanes, unpackPlanes } from './planes.ts'

/** By byte planes if the block looks like floating-point numbers, and else with zstd. The first byte tells which. */
export function pack(block: Buffer): Buffer {
  discard(block)
  return packPlanes(block) ?? compress(block)
}

/** Into a pooled frame. If the decoder's own buffer were kept, the collector would cost several times what decoding does. */
export function unpack({ key, index, payload }: Pick<Frame, 'key' | 'index' | 'payload'>): Frame {
  const plain = isPlanes(payload) ? unpackPlanes(payload) : decompress(payload)
  if (plain.length > BLOCK_SIZE) throw new RangeError('a compressed block is too large')
  const frame = Frame.take({ kind: FrameKind.block, key, index }, plain.length)
  plain.copy(frame.payload)
  discard(plain)
  return frame
}
