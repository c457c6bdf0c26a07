import fc from 'fast-check'
import { expect, test } from 'vitest'
import { encodeFrame, FrameKind, FrameReader, HEADER_SIZE, writeHeader } from '../../src/blocks/frames.ts'
import { pack, unpack as unpackFrame } from '../../src/blocks/zstd.ts'
import { BLOCK_SIZE, MIB } from '../../src/content/limits.ts'
import { sample } from '../support/samples.ts'

const unpack = (payload: Buffer) => unpackFrame({ key: 0, index: 0, payload }).payload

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

test('any block survives compression', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: BLOCK_SIZE }), fc.integer({ min: 1, max: BLOCK_SIZE }), (size, period) => {
      for (const bytes of [Buffer.alloc(size, sample(period)), Buffer.alloc(BLOCK_SIZE, sample(1 + (period % 300)))]) {
        expect(unpack(pack(bytes)).equals(bytes)).toBe(true)
      }
    }),
  )
})

test('what would unpack to more than a zstd block is refused unread', () => {
  const small = pack(Buffer.alloc(BLOCK_SIZE))
  for (const bomb of [pack(Buffer.alloc(64 * MIB)), Buffer.concat([small, small])]) {
    expect(() => unpack(bomb)).toThrow('not a single zstd block')
  }
})

/** A zstd frame of one block, which says to repeat a byte. The encoder here would split one this large. */
function repeating(size: number): Buffer {
  const frame = Buffer.from('28b52ffd0058' + '000000' + '07', 'hex')
  frame.writeUIntLE((size << 3) | 0b011, 6, 3)
  return frame
}

test('one zstd block that unpacks to more than a block of ours is refused', () => {
  expect(unpack(repeating(BLOCK_SIZE)).equals(Buffer.alloc(BLOCK_SIZE, 7))).toBe(true)
  for (const size of [BLOCK_SIZE + 1, 2 * BLOCK_SIZE]) expect(() => unpack(repeating(size))).toThrow('too large')
})

test('a damaged compressed block is refused, or gives at most a block', () => {
  const packed = repeating(BLOCK_SIZE)
  const outcomes = new Set()
  fc.assert(
    fc.property(fc.nat(packed.length - 1), fc.nat(255), (at, value) => {
      let outcome: number | string
      try {
        outcome = unpack(Buffer.from(packed).fill(value, at, at + 1)).length
      } catch (error) {
        outcome = error.message
      }
      outcomes.add(outcome)
      if (typeof outcome === 'number') expect(outcome).toBeLessThanOrEqual(BLOCK_SIZE)
    }),
    { numRuns: 1000 },
  )
  // Or the bound was never put to the test.
  expect(outcomes).toContain('a compressed block is too large')
})
