import { existsSync } from 'node:fs'
import { mkdir, open, readFile, rm, writeFile } from 'node:fs/promises'
import { expect, test } from 'vitest'
import { CopyFolder } from '../../src/blocks/copy-folder.ts'
import { hashAt, hashBlocks } from '../../src/content/hash.ts'
import { MIB } from '../../src/content/limits.ts'
import { PatchIndex } from '../../src/patches/patch-index.ts'
import { Patcher } from '../../src/patches/patcher.ts'
import { placeOf } from '../../src/store/places.ts'
import { fingerprint, sample, type Scratch, scratch } from '../support/samples.ts'
import { freePath, piecesOf, writeVersion } from './support.ts'
import { stepped } from './weights.ts'

const BEFORE = sample(3 * MIB)
const AFTER = stepped(BEFORE, 'BF16')

/** Two versions of three pieces, and a place to rebuild the second. */
async function setUp(folder: Scratch) {
  const [base, target] = [await writeVersion(folder, BEFORE, MIB), await writeVersion(folder, AFTER, MIB)]
  await mkdir(folder.join('copy'))
  const tree = { folder: new CopyFolder(folder.join('copy')), root: 'data', layout: target.layout }
  function rebuild(patcher: Patcher, piece: number) {
    const [start, end] = target.layout.blocksOfPiece(piece)
    const pieceId = hashAt(Buffer.from(target.manifest.pieceIds), piece)
    return patcher.rebuild(start, {
      pieceId,
      start: 0,
      end: end - start,
      size: MIB,
      place: placeOf(tree, [start, end]),
    })
  }
  return { job: { base, target, path: freePath(folder) }, rebuild, rebuilt: () => readFile(folder.join('copy/data')) }
}

test('a patch is estimated, made and applied on a thread', async () => {
  await using folder = await scratch()
  await using patcher = new Patcher()
  const { job, rebuild, rebuilt } = await setUp(folder)
  const [estimated, made] = [await patcher.estimate(job), await patcher.make(job)]
  expect(made).toEqual({ size: (await readFile(job.path)).length, coveredBytes: 3 * MIB })
  expect(estimated / made!.size).toBeCloseTo(1, 0)

  patcher.open({ base: job.base, patches: [job.path] })
  const hashes = await Promise.all([0, 1, 2].map((piece) => rebuild(patcher, piece)))
  expect(Buffer.concat(hashes as Uint8Array[])).toEqual(hashBlocks(AFTER))
  expect(fingerprint(await rebuilt())).toBe(fingerprint(AFTER))
})

test('a piece needs only the index and its own bytes of the patch, and the others can follow', async () => {
  await using folder = await scratch()
  await using patcher = new Patcher()
  const { job, rebuild } = await setUp(folder)
  await patcher.make(job)
  const patch = await readFile(job.path)
  await using arriving = await open(folder.join('arriving'), 'w')
  const fetch = async (start: number, end: number) => (
    await arriving.write(patch, start, end - start, start),
    patch.subarray(start, end)
  )
  const index = await PatchIndex.read(fetch)

  patcher.open({ base: job.base, patches: [folder.join('arriving')] })
  for (const piece of [2, 0]) {
    expect(await rebuild(patcher, piece)).toBeUndefined()
    await fetch(...index.bytesFor(job.target.layout.blocksOfPiece(piece)))
    expect(await rebuild(patcher, piece)).toBeDefined()
  }
})

test('a piece whose base is damaged is not written, and a missing base or patch is no error', async () => {
  await using folder = await scratch()
  await using patcher = new Patcher()
  const { job, rebuild, rebuilt } = await setUp(folder)
  await patcher.make(job)
  await writeFile(job.base.root, Buffer.from(BEFORE).fill(0, 2 * MIB, 2 * MIB + 9))
  patcher.open({ base: job.base, patches: [job.path] })
  expect(await rebuild(patcher, 2)).toBeUndefined()
  await rebuild(patcher, 0)
  expect(fingerprint(await rebuilt())).toBe(fingerprint(piecesOf(job.target)[0].bytes))

  for (const path of [job.base.root, job.path]) {
    await rm(path)
    patcher.open({ base: job.base, patches: [job.path] })
    expect(await rebuild(patcher, 1)).toBeUndefined()
  }
})

test('a patch that grows too large leaves no file, and one that cannot be written says why', async () => {
  await using folder = await scratch()
  await using patcher = new Patcher()
  const { job } = await setUp(folder)
  expect(await patcher.make({ ...job, maxSize: 10_000 })).toBeUndefined()
  expect(existsSync(job.path)).toBe(false)
  await expect(patcher.make({ ...job, path: folder.join('no/such') })).rejects.toMatchObject({ code: 'ENOENT' })
})

test('aborting ends a make and all later requests, but lets a rebuild finish its write', async () => {
  await using folder = await scratch()
  const { job, rebuild } = await setUp(folder)
  const [making, applying] = [new AbortController(), new AbortController()]
  await using maker = new Patcher(making.signal)
  const made = maker.make(job)
  making.abort(new Error('enough'))
  await expect(made).rejects.toThrow('enough')
  await expect(maker.estimate(job)).rejects.toThrow('enough')
  expect(existsSync(job.path)).toBe(false)

  await using applier = new Patcher(applying.signal)
  await applier.make(job)
  applier.open({ base: job.base, patches: [job.path] })
  const hashes = rebuild(applier, 0)
  applying.abort()
  expect(await hashes).toBeDefined()
})
