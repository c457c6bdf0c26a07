import fc from 'fast-check'
import { expect, test } from 'vitest'
import { BLOCK_SIZE, KIB, MIB } from '../../src/content/limits.ts'
import { add, MAX_GROWTH, type Streams, subtract } from '../../src/patches/differences.ts'
import { makePatch } from '../../src/patches/make.ts'
import { AWKWARD_SIZES, sample, scratch } from '../support/samples.ts'
import { freePath, rebuiltBytes, roundTrip, writeVersion } from './support.ts'
import { stepped, weights } from './weights.ts'

/** NaNs with payloads, both zeros, both infinities, and the ends of the integers. */
const ODD_WORDS = [0x7fc00000, 0xffc00001, 0x7f800001, 0x7fc17fc1, 0, 0x80000000, 0x7f800000, 0xff800000, 0xffffffff]
const oddFloats = fc
  .array(fc.constantFrom(...ODD_WORDS), { maxLength: 300, size: 'max' })
  .map((words) => Buffer.from(Uint32Array.from(words).buffer))

const seeds = fc.nat(1000).map(String)
const part = fc.oneof(
  oddFloats,
  fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  fc.tuple(fc.nat(100 * KIB), seeds).map(([size, seed]) => sample(size, seed)),
  fc.tuple(fc.nat(100 * KIB), fc.string({ minLength: 1 })).map(([size, text]) => Buffer.alloc(size, text)),
  fc.tuple(fc.constantFrom('I8', 'BF16', 'F32'), fc.nat(40_000), seeds).map((args) => weights(...args)),
)
const content = fc.array(part, { minLength: 1, maxLength: 5 }).map((parts) => Buffer.concat(parts))

type Change = (bytes: Buffer) => Buffer
const place = fc.nat(1000).map((thousandths) => (bytes: Buffer) => Math.floor((bytes.length * thousandths) / 1000))
const change: fc.Arbitrary<Change> = fc.oneof(
  fc.tuple(place, fc.nat(5000), part).map(
    ([at, removed, added]): Change =>
      (bytes) =>
        Buffer.concat([bytes.subarray(0, at(bytes)), added.subarray(0, 5000), bytes.subarray(at(bytes) + removed)]),
  ),
  place.map(
    (at): Change =>
      (bytes) =>
        Buffer.concat([bytes.subarray(at(bytes)), bytes.subarray(0, at(bytes))]),
  ),
  fc.tuple(place, fc.constantFrom(1, 2, 4, 7, 200, 3001), fc.nat(255)).map(([from, every, by]): Change => (bytes) => {
    const next = Buffer.from(bytes)
    for (let at = from(bytes); at < next.length; at += every) next[at] += by
    return next
  }),
)
const changes = fc.array(change, { maxLength: 4 }).map(
  (all): Change =>
    (bytes) =>
      all.reduce((sofar, next) => next(sofar), bytes),
)
const pieceSizes = fc.constantFrom(BLOCK_SIZE, 2 * BLOCK_SIZE, 4 * MIB)

test('differences give any elements back, in every coding', () => {
  const bytes = fc.oneof(oddFloats, part)
  const codings = fc.record({ width: fc.constantFrom(1, 2, 4), dense: fc.boolean() })
  fc.assert(
    fc.property(
      bytes,
      fc.oneof(
        changes,
        bytes.map((other) => () => other),
      ),
      codings,
      (before, next, coding) => {
        const after = next(before)
        const length = Math.min(before.length, after.length) & -coding.width
        const [base, target] = [Buffer.from(before.subarray(0, length)), after.subarray(0, length)]
        const room = [0, 1, 2].map(() => Buffer.alloc(MAX_GROWTH * length, 'stale')) as Streams<Buffer>
        const counts = subtract(target, base, coding, room)
        add(base, coding, room.map((stream, index) => stream.subarray(0, counts[index])) as Streams<Buffer>)
        expect(base.equals(target)).toBe(true)
      },
    ),
    { numRuns: 300 },
  )
})

test('whatever a patch covers comes back exactly, for any pair of files or trees', async () => {
  await using folder = await scratch()
  const names = fc.constantFrom('a', 'b', 'c/d', 'e.safetensors')
  const file = fc.record({
    before: names,
    after: names,
    bytes: content,
    next: fc.oneof(
      changes,
      changes,
      content.map((other) => () => other),
    ),
  })
  let covered = 0
  await fc.assert(
    fc.asyncProperty(fc.array(file, { minLength: 1, maxLength: 3 }), pieceSizes, async (files, pieceSize) => {
      const before = Object.fromEntries(files.map(({ before, bytes }) => [before, bytes]))
      const after = Object.fromEntries(files.map(({ after, bytes, next }) => [after, next(bytes)]))
      const { made, rebuilt } = await roundTrip(folder, before, after, pieceSize)
      expect(rebuilt).toBe(made!.coveredBytes)
      covered += rebuilt
    }),
    { numRuns: 80 },
  )
  expect(covered).toBeGreaterThan(4 * MIB)
})

test('a chain of patches gives the last version from the first', async () => {
  await using folder = await scratch()
  let chains = 0
  await fc.assert(
    fc.asyncProperty(
      content,
      fc.array(changes, { minLength: 2, maxLength: 5 }),
      pieceSizes,
      async (first, steps, pieceSize) => {
        const base = await writeVersion(folder, first, pieceSize)
        const patches: string[] = []
        let [bytes, last] = [first, base]
        for (const step of steps) {
          const [target, path] = [await writeVersion(folder, (bytes = step(bytes)), pieceSize), freePath(folder)]
          // What one patch leaves out, the next cannot build on.
          if ((await makePatch({ base: last, target, path }))?.coveredBytes !== bytes.length) break
          patches.push(path)
          last = target
        }
        if (patches.length < 2) return
        expect(await rebuiltBytes(base, patches, last)).toBe(last.layout.size)
        chains++
      },
    ),
    { numRuns: 60 },
  )
  expect(chains).toBeGreaterThan(15)
})

test('a chain carries between the bytes of an element that a later patch cuts in two', async () => {
  await using folder = await scratch()
  const counters = (from: number) =>
    Buffer.from(Uint32Array.from(new Uint32Array(sample(400 * KIB).buffer), (word) => (word | 0xffffff) + from).buffer)
  const versions = [counters(0), counters(1), counters(1).subarray(1), counters(1).subarray(3)]
  const written = await Promise.all(versions.map((bytes) => writeVersion(folder, bytes, BLOCK_SIZE)))
  const patches = written.slice(1).map(() => freePath(folder))
  for (const [step, path] of patches.entries())
    await makePatch({ base: written[step], target: written[step + 1], path })
  expect(await rebuiltBytes(written[0], patches, written[3])).toBe(versions[3].length)
})

test.each(AWKWARD_SIZES)('a file of %i bytes comes back', async (size) => {
  await using folder = await scratch()
  const before = sample(size)
  const { rebuilt } = await roundTrip(folder, before, stepped(before, 'I8'))
  expect(rebuilt).toBe(size)
})

test('a piece that is longer than a segment comes back', async () => {
  await using folder = await scratch()
  const before = sample(9 * MIB + 3)
  const { rebuilt } = await roundTrip(folder, before, stepped(before, 'I8'), 8 * MIB)
  expect(rebuilt).toBe(before.length)
})

test('the same versions give the same patch', async () => {
  await using folder = await scratch()
  const before = weights('BF16', MIB, 'layer')
  const after = Buffer.concat([sample(777), stepped(before, 'BF16')])
  const [first, second] = [await roundTrip(folder, before, after), await roundTrip(folder, before, after)]
  expect(first.rebuilt).toBe(after.length)
  expect(first.patch.equals(second.patch)).toBe(true)
})
