import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { RangeSet } from '../../src/base/range-set.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'
import { sample, scratch } from '../support/samples.ts'
import { beginCopy, ingest, openStore, pass, rootOf } from './support.ts'

/** Each file as it was when its last finished sync began, which is all that a disk promises to keep. */
const durable = vi.hoisted(() => new Map<string, Buffer>())

vi.mock('../../src/store/sync.ts', async (original) => {
  const { syncFiles } = await original<any>()
  return {
    async syncFiles(top, paths) {
      const files = [...paths]
      const before = files.map((path) => [path, readFileSync(path)] as const)
      await syncFiles(top, files)
      for (const [path, bytes] of before) durable.set(path, bytes)
    },
  }
})

const BLOCKS = 9
const step = fc.oneof(
  { arbitrary: fc.nat(BLOCKS - 1), weight: 5 },
  { arbitrary: fc.constantFrom('save', 'begin saving', 'breathe'), weight: 4 },
)

test('after a power cut at any moment, the index claims only what is right, and all that was saved', async () => {
  await using dir = await scratch()
  await using origin = await openStore(dir.join('origin'))
  const stored = await ingest(origin, sample(BLOCKS * BLOCK_SIZE - 5))
  let runs = 0
  let claims = 0

  const survives = async (steps) => {
    const [home, after] = [dir.join(`${++runs}`), dir.join(`${runs}-after`)]
    let saved = new RangeSet()
    {
      await using store = await openStore(home)
      const { copy, source, volume } = await beginCopy(origin, store, stored)
      const saving = []
      for (const next of steps) {
        if (typeof next === 'number') await pass(source, volume, next)
        else if (next === 'breathe') await new Promise(setImmediate)
        else if (next === 'begin saving') saving.push(store.copies.save(copy))
        else saved = await store.copies.save(copy).then(() => volume.held.clone())
      }
      cpSync(home, after, { recursive: true })
      for (const path of copy.loadedVolumes.map(rootOf)) {
        const survivor = path.replace(home, after)
        if (existsSync(survivor)) rmSync(survivor)
        if (durable.has(path)) writeFileSync(survivor, durable.get(path))
      }
      await Promise.all(saving)
    }

    await using store = await openStore(after)
    await store.recovery
    const copy = store.copies.get(stored.digest)
    const claimed = copy?.holdings.held.clone() ?? new RangeSet()
    claims += claimed.size
    expect(saved.minus(claimed).edges).toEqual([])
    if (!claimed.isEmpty) expect((await copy.contentVolume.check(claimed)).edges).toEqual([])
  }
  await fc.assert(fc.asyncProperty(fc.array(step, { maxLength: 25, size: 'max' }), survives), { numRuns: 40 })
  expect(claims).toBeGreaterThan(40)
})
