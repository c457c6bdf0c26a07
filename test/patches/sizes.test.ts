import { describe, expect, test } from 'vitest'
import { BLOCK_SIZE, KIB, MIB } from '../../src/content/limits.ts'
import { sample, scratch } from '../support/samples.ts'
import { type Content, roundTrip } from './support.ts'
import { type Dtype, type NamedTensor, safetensors, stepped, weights, WIDTHS } from './weights.ts'

async function patchOf(before: Content, after: Content, pieceSize?: number) {
  await using folder = await scratch()
  return await roundTrip(folder, before, after, pieceSize)
}

const model = (dtype: Dtype, drift = 0, seed = ''): NamedTensor[] =>
  Array.from({ length: 4 }, (_, layer) => ({
    name: `layers.${layer}.weight`,
    dtype,
    bytes: weights(dtype, (512 * KIB) / WIDTHS[dtype] + layer, `${seed}${layer}`, drift),
  }))
const step = (tensors: NamedTensor[]) =>
  tensors.map((each) => ({ ...each, bytes: stepped(each.bytes, each.dtype, each.name) }))

/** Like a zip or GGUF file, it has other bytes before each tensor, and aligns nothing. */
const container = (tensors: NamedTensor[], padding: number) =>
  Buffer.concat(tensors.flatMap(({ name, bytes }) => [sample(padding, `${padding}${name}`), bytes]))

describe.each([
  { dtype: 'I8', stepLimit: 0.015, tunedLimit: 0.3 },
  { dtype: 'BF16', stepLimit: 0.008, tunedLimit: 0.38 },
  { dtype: 'F32', stepLimit: 0.005, tunedLimit: 0.7 },
] as const)('$dtype weights', ({ dtype, stepLimit, tunedLimit }) => {
  const before = model(dtype)
  const kinds = [
    { kind: 'one step', after: step(before), limit: stepLimit },
    { kind: 'tuning', after: model(dtype, dtype === 'F32' ? 0.002 : 0.02), limit: tunedLimit },
  ]

  test.each(kinds)('after $kind, in other shards and another order', async ({ after, limit }) => {
    const { sent, estimated } = await patchOf(
      { 'model.safetensors': safetensors(before) },
      {
        'model-1.safetensors': safetensors([after[3]], { step: '1001' }),
        'model-2.safetensors': safetensors([after[2], after[0], after[1]]),
      },
    )
    expect(sent).toBeLessThan(limit)
    expect(estimated / sent).toBeGreaterThan(0.7)
    expect(estimated / sent).toBeLessThan(1.4)
  })

  test.each(kinds)('after $kind, shifted in a file of unknown format', async ({ after, limit }) => {
    const { sent, estimated } = await patchOf(container(before, 100), container(after.toReversed(), 133))
    // Where all weights have changed, a tensor's first bytes may be coded against its neighbour.
    expect(sent).toBeLessThan(limit * 1.1)
    expect(estimated).toBeLessThan(limit * 1.4)
  })
})

test('tensors too small to be found by content are found by name, in the nearest folder', async () => {
  const small = (seed: string, drift: number) =>
    Array.from({ length: 200 }, (_, index): NamedTensor => ({
      name: `${index}`,
      dtype: 'BF16',
      bytes: weights('BF16', 900, seed + index, drift),
    }))
  const { sent } = await patchOf(
    { 'text/a.safetensors': safetensors(small('text', 0)), 'vision/a.safetensors': safetensors(small('vision', 0)) },
    {
      'text/b.safetensors': safetensors(small('text', 0.02).toReversed()),
      'vision/b.safetensors': safetensors(small('vision', 0.02).toReversed()),
    },
  )
  expect(sent).toBeLessThan(0.42)
})

test('tensors that have swapped names are found by content', async () => {
  const before = model('BF16')
  const after = step(before).map((tensor, layer) => ({ ...tensor, name: before[3 - layer].name }))
  expect((await patchOf(safetensors(before), safetensors(after))).sent).toBeLessThan(0.01)
})

test.each([
  {
    kind: 'rows',
    row: (id: string) => `user_${id},${'abc'.repeat(Number(id) % 4)},region-${Number(id) % 12},active\n`,
  },
  {
    kind: 'records that are nearly alike',
    row: (id: string) => `{"id":"${id.padStart(10)}","kind":"measurement","unit":"millisecond","status":"ok"}\n`,
  },
])('a table of $kind costs little more than those that were inserted', async ({ row }) => {
  const rows = Array.from(new Uint32Array(sample(200_000).buffer), (id) => row(String(id)))
  const edited = rows.flatMap((each, index) =>
    index % 5000 === 7 ? [row(String(index)), each] : index % 5000 === 2222 ? [] : [each],
  )
  const { made, rebuilt, target } = await patchOf(Buffer.from(rows.join('')), Buffer.from(edited.join('')))
  expect(rebuilt).toBe(target.layout.size)
  expect(made!.size).toBeLessThan(10 * 100)
})

test('files that were renamed, moved and edited are found', async () => {
  const files = Array.from({ length: 60 }, (_, index) => sample(20 * KIB + index * 999, index))
  const edit = (bytes: Buffer) => Buffer.concat([bytes.subarray(0, 9000), Buffer.from('an edit'), bytes.subarray(9000)])
  const { sent, estimated } = await patchOf(
    Object.fromEntries(files.map((bytes, index) => [`old/${index}`, bytes])),
    Object.fromEntries(files.map((bytes, index) => [`new/${(index * 37) % 60}`, edit(bytes)])),
    BLOCK_SIZE,
  )
  expect(sent).toBeLessThan(0.002)
  expect(estimated).toBeLessThan(0.01)
})

test('pieces that are new are left out', async () => {
  const [same, changed] = [sample(MIB, 'same'), sample(MIB, 'changed')]
  const after = Buffer.concat([sample(MIB, 'new'), stepped(changed, 'BF16'), same])
  const { made } = await patchOf(Buffer.concat([same, changed]), after, MIB)
  expect(made).toMatchObject({ coveredBytes: 2 * MIB })
  expect(made!.size).toBeLessThan(MIB / 100)
})

test.each([
  { kind: 'bytes', of: (seed: string) => sample(2 * MIB, seed) },
  { kind: 'weights of the same names', of: (seed: string) => safetensors(model('BF16', 0, seed)) },
])('unrelated $kind are all left out, and the estimate says so', async ({ of }) => {
  expect(await patchOf(of('one'), of('other')).then(({ rebuilt, estimated }) => ({ rebuilt, estimated }))).toEqual({
    rebuilt: 0,
    estimated: Infinity,
  })
})
