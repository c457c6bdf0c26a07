import { deflateRawSync } from 'node:zlib'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { compress } from '../../src/base/zstd.ts'
import { pack, unpack as unpackFrame } from '../../src/blocks/packing.ts'
import { isPlanes } from '../../src/blocks/planes.ts'
import { BLOCK_SIZE, MIB } from '../../src/content/limits.ts'
import { sample } from '../support/samples.ts'

const unpack = (payload: Buffer) => unpackFrame({ key: 0, index: 0, payload }).payload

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
  for (const bomb of [compress(Buffer.alloc(64 * MIB)), Buffer.concat([small, small])]) {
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

/** Roughly normal weights, as the top `width` bytes of 32-bit floats, after `skew` bytes of something else. */
function weights({ width = 2, skew = 0, size = BLOCK_SIZE, seed = 0 }): Buffer {
  const [dice, float, block] = [sample(8 * size, seed), Buffer.alloc(4), Buffer.alloc(size + 4)]
  for (let at = skew; at < size; at += width) {
    float.writeFloatLE([0, 4, 8].reduce((sum, offset) => sum + dice.readInt32LE(4 * at + offset), 0) / 1e11)
    float.copy(block, at, 4 - width)
  }
  return block.subarray(0, size)
}

test.for([
  { width: 2, most: 0.67 },
  { width: 4, most: 0.84 },
])('floats of $width bytes shrink to $most, wherever they start', ({ width, most }) => {
  for (const skew of [0, 1, 2, 3]) {
    const block = weights({ width, skew })
    expect(pack(block).length / BLOCK_SIZE).toBeLessThan(most)
    expect(compress(block).length / BLOCK_SIZE).toBeGreaterThan(most + 0.05)
  }
})

test('text and noise are not taken for floats', () => {
  for (const block of [sample(BLOCK_SIZE), Buffer.from(sample(BLOCK_SIZE / 2).toString('hex'))])
    expect(isPlanes(pack(block))).toBe(false)
})

test('floats come back bit for bit, with any bytes among them', () => {
  const shape = {
    width: fc.constantFrom(2, 4),
    skew: fc.nat(3),
    size: fc.integer({ min: 16, max: 9000 }),
    seed: fc.nat(),
  }
  const codecs = new Set()
  fc.assert(
    fc.property(fc.record(shape), fc.uint8Array({ maxLength: 8 }), (shape, odd) => {
      const block = weights(shape)
      for (const at of [0, block.length - odd.length]) block.set(odd, at)
      codecs.add(isPlanes(pack(block)))
      expect(unpack(pack(block)).equals(block)).toBe(true)
    }),
  )
  expect(codecs.size).toBe(2)
})

test('planes that are cut short, or claim or hold too much, are refused', () => {
  const packed = pack(weights({}))
  const stored = packed.subarray(0, 3 + BLOCK_SIZE / 2)
  expect(() => unpack(packed.subarray(0, 1000))).toThrow('cut short')
  expect(() => unpack(Buffer.concat([stored, deflateRawSync(Buffer.alloc(100))]))).toThrow('cut short')
  expect(() => unpack(Buffer.from(packed).fill(0xff, 1, 3))).toThrow('too large')
  expect(() => unpack(Buffer.concat([stored, deflateRawSync(Buffer.alloc(16 * MIB))]))).toThrow('larger than')
})
