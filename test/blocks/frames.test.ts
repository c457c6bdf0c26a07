import fc from 'fast-check'
import { expect, test } from 'vitest'
import { RangeSet } from '../../src/base/range-set.ts'
import { pack, unpack } from '../../src/blocks/zstd.ts'
import { BLOCK_SIZE, MIB } from '../../src/content/limits.ts'
import { FrameKind, FrameReader, HEADER_SIZE, writeHeader } from '../../src/transfer/link/frames.ts'
import { noteFrame, readNote } from '../../src/transfer/link/notes.ts'
import { sample } from '../support/samples.ts'

function headerOf(header) {
  const bytes = Buffer.alloc(HEADER_SIZE)
  writeHeader(bytes, 0, { channel: 0, number: 0, ...header })
  return bytes
}

test('frames come out as they went in, wherever the stream is cut', () => {
  const frame = fc.record({
    kind: fc.nat(4),
    channel: fc.nat(),
    number: fc.nat(),
    payload: fc.uint8Array({ maxLength: 40 }),
  })
  fc.assert(
    fc.property(fc.array(frame), fc.infiniteStream(fc.integer({ min: 1, max: 60 })), (frames, cuts) => {
      const bytes = Buffer.concat(
        frames.flatMap((sent) => [headerOf({ ...sent, length: sent.payload.length }), sent.payload]),
      )
      const read = []
      const reader = new FrameReader(({ kind, channel, number }, payload) =>
        read.push({ kind, channel, number, payload: new Uint8Array(payload) }),
      )
      for (let at = 0; at < bytes.length;) reader.push(bytes.subarray(at, (at += cuts.next().value)))
      expect(read).toEqual(frames)
    }),
  )
})

test('a note comes out as it went in, and a payload that is no set is refused', () => {
  const type = fc.constantFrom('need', 'request', 'got', 'bad', 'have', 'reserve', 'offer', 'lost')
  const ranges = fc.array(fc.tuple(fc.nat(), fc.nat()))
  fc.assert(
    fc.property(type, ranges, fc.nat(), (type, ranges, channel) => {
      const blocks = new RangeSet(ranges)
      const read = []
      new FrameReader((header, payload) => read.push([header.channel, readNote(header, payload)])).push(
        noteFrame(channel, { type, blocks }),
      )
      expect(read.map(([channel, note]) => [channel, note.type, note.blocks.edges])).toEqual([
        [channel, type, blocks.edges],
      ])
    }),
  )
  for (const payload of [Buffer.alloc(7), Buffer.alloc(4), Buffer.alloc(8)])
    expect(() => readNote({ number: 0 }, payload)).toThrow(RangeError)
})

test.each([
  [FrameKind.block, BLOCK_SIZE + 1],
  [FrameKind.packedBlock, BLOCK_SIZE + 1],
  [FrameKind.control, 4 * MIB + 1],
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

test('a damaged compressed block fails or stays small', () => {
  const packed = pack(Buffer.alloc(BLOCK_SIZE, sample(100)))
  fc.assert(
    fc.property(fc.nat(15), fc.nat(255), (at, value) => {
      const damaged = Buffer.from(packed).fill(value, at, at + 1)
      let length = 0
      try {
        length = unpack(damaged).length
      } catch {}
      expect(length).toBeLessThanOrEqual(2 * BLOCK_SIZE)
    }),
    { numRuns: 1000 },
  )
})
