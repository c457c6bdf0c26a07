import { writeFile } from 'node:fs/promises'
import fc from 'fast-check'
import { writer } from 'protons-runtime'
import { expect, test } from 'vitest'
import { BLOCK_SIZE, KIB, MIB } from '../../src/content/limits.ts'
import { MalformedPatch } from '../../src/patches/malformed.ts'
import { encodeIndex, HEADER_SIZE, PatchIndex, SEGMENT_SIZE } from '../../src/patches/patch-index.ts'
import { Rebuilder } from '../../src/patches/rebuilder.ts'
import { tensorsOf } from '../../src/patches/safetensors.ts'
import { parseSegment, SegmentWriter } from '../../src/patches/segment.ts'
import { sample, type Scratch, scratch } from '../support/samples.ts'
import { freePath, piecesOf, roundTrip, writeVersion } from './support.ts'
import { safetensors, stepped, weights, withHeader } from './weights.ts'

/** Overwrites a few bytes, more often early ones, and may cut the end off. */
const damage = fc
  .tuple(
    fc.array(fc.tuple(fc.oneof(fc.nat(120), fc.nat()), fc.nat(255)), { minLength: 1, maxLength: 4 }),
    fc.option(fc.nat(), { freq: 2 }),
  )
  .map(([writes, cut]) => (bytes: Buffer) => {
    const damaged = Buffer.from(bytes)
    for (const [at, byte] of writes) damaged[at % bytes.length] = byte
    return cut === null ? damaged : damaged.subarray(0, cut % bytes.length)
  })

async function writePatch(folder: Scratch, segments: { size: number; bytes: Uint8Array }[]): Promise<string> {
  const path = freePath(folder)
  const index = encodeIndex(segments.map(({ size, bytes }) => ({ size, length: bytes.length })))
  await writeFile(path, Buffer.concat([index, ...segments.map(({ bytes }) => bytes)]))
  return path
}

/** With its streams stored as they are. */
function segmentOf(streams: Uint8Array[]): Uint8Array {
  const packed = writer()
  for (const stream of streams) {
    packed.uint32(stream.length)
    if (stream.length > 0) packed.bytes(stream)
  }
  return packed.finish()
}

function copiesOf(stretches: [length: number, shift: number][]): Uint8Array {
  const segment = new SegmentWriter()
  for (const stretch of stretches) segment.append(...stretch)
  return segment.finish(Buffer.alloc(0))!
}

test('a damaged patch is refused or gives wrong bytes, and touches nothing else', async () => {
  await using folder = await scratch()
  const [sparse, dense] = [weights('BF16', 50_000, 'a'), (drift: number) => weights('BF16', 2000, 'b', drift)]
  const after = Buffer.concat([sample(300), stepped(sparse, 'BF16'), dense(0.02)])
  const { base, target, patch } = await roundTrip(folder, Buffer.concat([sparse, dense(0)]), after, BLOCK_SIZE)
  const path = freePath(folder)
  const outcomes = new Set<string>()
  await fc.assert(
    fc.asyncProperty(damage, fc.boolean(), async (spoil, isChain) => {
      await writeFile(path, spoil(patch))
      using rebuilder = await Rebuilder.open({ base, patches: isChain ? [path, path] : [path] })
      for (const { start, bytes } of piecesOf(target)) {
        const memory = Buffer.alloc(bytes.length + 16, '#')
        const into = memory.subarray(8, -8)
        outcomes.add(!rebuilder.rebuild(start, into) ? 'refused' : into.equals(bytes) ? 'right' : 'wrong')
        expect(memory.toString('latin1', 0, 8) + memory.toString('latin1', memory.length - 8)).toBe('#'.repeat(16))
      }
    }),
    { numRuns: 600 },
  )
  expect([...outcomes].sort()).toEqual(['refused', 'right', 'wrong'])
})

test('any steps and streams are refused, or give bytes that depend only on the base and the patch', async () => {
  await using folder = await scratch()
  const base = await writeVersion(folder, sample(100))
  const size = 64
  const field = fc.oneof({ weight: 12, arbitrary: fc.nat(8) }, fc.nat(200), fc.constantFrom(2 ** 31, 2 ** 32 - 1))
  const edit = fc.tuple(
    field,
    field.map((count) => 4 * count),
    fc.nat(6),
    field,
    field,
    field,
  )
  const stream = fc.uint8Array({ minLength: 16, maxLength: 64 })
  const shifts = fc.oneof(fc.integer({ min: -200, max: 200 }), fc.maxSafeInteger())
  let accepted = 0
  await fc.assert(
    fc.asyncProperty(
      shifts,
      fc.array(edit, { maxLength: 2 }),
      fc.tuple(stream, stream, stream, stream),
      async (shift, edits, streams) => {
        const steps = writer()
          .uint32(2 * size)
          .sint64Number(shift)
        for (const value of edits.flat()) steps.uint32(value >>> 0)
        const path = await writePatch(folder, [{ size, bytes: segmentOf([steps.finish(), ...streams]) }])
        using rebuilder = await Rebuilder.open({ base, patches: [path] })
        const [first, second] = [Buffer.alloc(size, 1), Buffer.alloc(size, 2)]
        if (!rebuilder.rebuild(0, first)) return
        rebuilder.rebuild(0, second)
        expect(first).toEqual(second)
        accepted += edits.length
      },
    ),
    { numRuns: 500 },
  )
  expect(accepted).toBeGreaterThan(20)
})

test('what lies outside the base reads as zeros, even if its file has grown', async () => {
  await using folder = await scratch()
  const base = await writeVersion(folder, Buffer.from('base'))
  await writeFile(base.root, 'base and a secret')
  using rebuilder = await Rebuilder.open({
    base,
    patches: [await writePatch(folder, [{ size: 12, bytes: copiesOf([[12, -2]]) }])],
  })
  const into = Buffer.alloc(12, '#')
  expect(rebuilder.rebuild(0, into)).toBe(true)
  expect(into.toString()).toBe('\0\0base\0\0\0\0\0\0')
})

test('sizes are checked before anything is allocated', async () => {
  const header = encodeIndex([])
  header.writeUInt32LE(2 ** 32 - 1, HEADER_SIZE - 4)
  await expect(PatchIndex.read(async (start, end) => header.subarray(start, end))).rejects.toThrow('too many segments')
  const index = encodeIndex([{ size: 1, length: 2 ** 32 - 1 }])
  await expect(PatchIndex.read(async (start, end) => index.subarray(start, end))).rejects.toThrow('impossible size')
  expect(() =>
    parseSegment(
      writer()
        .uint32(2 ** 31)
        .finish(),
      1,
    ),
  ).toThrow('too long')

  // A zstd frame of blocks that each repeat one byte 128 Ki times.
  const repeat = (isLast: boolean) => [0x02 | Number(isLast), 0x00, 0x10, 0x2a]
  const bomb = Buffer.from([
    0x28,
    0xb5,
    0x2f,
    0xfd,
    0x00,
    0x38,
    ...Array(999).fill(repeat(false)).flat(),
    ...repeat(true),
  ])
  expect(() => parseSegment(writer().uint32(BLOCK_SIZE).bytes(bomb).finish(), 1)).toThrow(
    expect.objectContaining({
      name: MalformedPatch.name,
      cause: expect.objectContaining({ message: expect.stringContaining('single') }),
    }),
  )
})

test('a chain that multiplies its work is given up', async () => {
  await using folder = await scratch()
  const base = await writeVersion(folder, sample(KIB))
  const zeros = new SegmentWriter()
  zeros.append(SEGMENT_SIZE)
  const heavy = { size: SEGMENT_SIZE, bytes: zeros.finish(Buffer.alloc(SEGMENT_SIZE))! }
  // Each few bytes come from another segment of the first patch, of which there are more than the cache holds.
  const hops = Array.from({ length: MIB / 32 }, (_, hop): [number, number] => [32, (hop % 20) * SEGMENT_SIZE])
  const patches = [
    await writePatch(folder, Array(20).fill(heavy)),
    await writePatch(folder, [{ size: MIB, bytes: copiesOf(hops) }]),
  ]
  using rebuilder = await Rebuilder.open({ base, patches })
  expect(rebuilder.rebuild(0, Buffer.alloc(MIB))).toBe(false)
  expect(rebuilder.rebuild(0, Buffer.alloc(64))).toBe(true)
})

function tensorsIn(file: Buffer) {
  const read = (address: number, into: Uint8Array) =>
    void file.subarray(address, address + into.length).copy(into.fill(0))
  return tensorsOf({ read }, { address: 0, entry: { type: 'file', path: '', size: file.length, executable: false } })
}

const TENSOR = { dtype: 'F16', shape: [2, 2], data_offsets: [0, 8] }

test.each([
  ['is not JSON', '{"a":'],
  ['is nested without end', `{"a":${'['.repeat(200_000)}`],
  ['has a tensor that is no object', { a: TENSOR, b: null }],
  ['has an unknown type', { a: { ...TENSOR, dtype: 'half' } }],
  ['has a shape of another size', { a: { ...TENSOR, shape: [3] } }],
  ['has a negative shape', { a: { ...TENSOR, shape: [-2, -2] } }],
  ['has offsets that are no whole numbers', { a: { ...TENSOR, data_offsets: [0.5, 8.5] } }],
  ['points past the end', { a: { ...TENSOR, data_offsets: [2 ** 40, 2 ** 40 + 8] } }],
  ['has tensors that overlap', { a: TENSOR, b: TENSOR }],
  ['leaves bytes over', { a: { dtype: 'U8', shape: [7], data_offsets: [0, 7] } }],
])('a safetensors header that %s makes it an ordinary file', (_, header) => {
  expect(tensorsIn(withHeader({ a: TENSOR }, Buffer.alloc(8)))).toHaveLength(1)
  expect(tensorsIn(withHeader(header, Buffer.alloc(8)))).toEqual([])
})

test('a damaged or made-up header gives no tensors, or tensors that lie in order within the file', () => {
  const file = safetensors(['a', 'b', 'c'].map((name) => ({ name, dtype: 'BF16', bytes: sample(10) })))
  const madeUp = fc.dictionary(
    fc.string(),
    fc.oneof(
      fc.jsonValue(),
      fc.record({
        dtype: fc.constantFrom('U8', 'F0', 'BOOL'),
        shape: fc.array(fc.nat(8)),
        data_offsets: fc.array(fc.nat(8)),
      }),
    ),
  )
  const files = fc.oneof(
    damage.map((spoil) => spoil(file)),
    madeUp.map((header) => withHeader(header, Buffer.alloc(8))),
  )
  fc.assert(
    fc.property(files, (bytes) => {
      const edges = [8, ...tensorsIn(bytes).flatMap(({ address, size }) => [address, address + size]), bytes.length]
      expect(
        edges.length === 2 || edges.every((edge, index) => Number.isInteger(edge) && edge >= (edges[index - 1] ?? 0)),
      ).toBe(true)
    }),
    { numRuns: 3000 },
  )
})

test('a file whose header lies is still patched, by its content', async () => {
  await using folder = await scratch()
  const data = weights('BF16', 500_000, 'layer')
  const { sent } = await roundTrip(
    folder,
    safetensors([{ name: 'a', dtype: 'BF16', bytes: data }]),
    withHeader({ a: TENSOR }, stepped(data, 'BF16')),
  )
  expect(sent).toBeLessThan(0.009)
})
