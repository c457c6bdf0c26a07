import fc from 'fast-check'
import { expect, test } from 'vitest'
import { encodeFrame, FrameKind, FrameReader, HEADER_SIZE, writeHeader } from '../../src/blocks/frames.ts'
import { BLOCK_SIZE, MIB } from '../../src/content/limits.ts'

function headerOf({ kind, length }) {
  const bytes = Buffer.alloc(HEADER_SIZE)
  writeHeader(bytes, 0, { kind, key: 0, index: 0 }, length)
  return bytes
}

test('frames come out as they went in, wherever the stream is cut', () => {
  const frame = fc.record({
    kind: fc.nat(255),
    key: fc.integer({ min: 0, max: 2 ** 48 - 1 }),
    index: fc.nat(2 ** 16 - 1),
    payload: fc.uint8Array({ maxLength: 40 }),
  })
  fc.assert(
    fc.property(fc.array(frame), fc.infiniteStream(fc.integer({ min: 1, max: 60 })), (frames, cuts) => {
      const bytes = Buffer.concat(frames.map((sent) => encodeFrame(sent, sent.payload)))
      const [read, relayed] = [[], []]
      const reader = new FrameReader(({ kind, key, index, payload, bytes }) => {
        read.push({ kind, key, index, payload: new Uint8Array(payload) })
        relayed.push(Buffer.from(bytes))
      })
      for (let at = 0; at < bytes.length;) reader.push(bytes.subarray(at, (at += cuts.next().value)))
      expect(read).toEqual(frames)
      expect(Buffer.concat(relayed)).toEqual(bytes)
    }),
  )
})

test.each([
  [FrameKind.block, BLOCK_SIZE + 1],
  [FrameKind.packedBlock, BLOCK_SIZE + 1],
  [FrameKind.message, 4 * MIB + 1],
])('a frame of kind %i and %i bytes is refused at its header', (kind, length) => {
  expect(() => new FrameReader(() => {}).push(headerOf({ kind, length }))).toThrow('too large')
})
