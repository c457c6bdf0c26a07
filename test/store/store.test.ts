import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { expect, test } from 'vitest'
import { roomFrom } from '../../src/base/disk-room.ts'
import { RangeSet } from '../../src/base/range-set.ts'
import { removeTree } from '../../src/base/remove-tree.ts'
import { untilAborted } from '../../src/base/waiting.ts'
import { BLOCK_SIZE, MIB } from '../../src/content/limits.ts'
import { fingerprint, sample, scratch } from '../support/samples.ts'
import { beginCopy, ingest, openStore, pass, PIECE_SIZE, rootOf } from './support.ts'

/** A copy's two directories, its manifest and its label. */
const OVERHEAD = 4 * 4096
const pathOf = (store, { digest }) => rootOf(store.copies.get(digest).contentVolume)

test.each([0, 1, BLOCK_SIZE, PIECE_SIZE - 1, PIECE_SIZE, 20 * PIECE_SIZE + 1])(
  '%i bytes are there after a restart, read-only',
  async (size) => {
    await using home = await scratch()
    let stored
    {
      await using store = await openStore(home.path)
      stored = await ingest(store, sample(size))
    }
    await using store = await openStore(home.path)
    expect(store.holding(stored.digest)).toEqual({ heldBytes: size, complete: true, pins: ['publisher'] })
    expect(fingerprint(readFileSync(pathOf(store, stored)))).toBe(fingerprint(sample(size)))
    expect(statSync(pathOf(store, stored)).mode & 0o222).toBe(0)
  },
)

test('an upload whose file is lost before it is hashed is refused', async () => {
  await using home = await scratch()
  await using store = await openStore(home.path)
  async function* body() {
    yield sample(100)
    const found = readdirSync(home.path, { recursive: true, encoding: 'utf8' })
    rmSync(home.join(found.find((path) => path.endsWith('lost.bin'))!))
  }
  const options = { kind: 'file', name: 'lost.bin', encoding: '', pieceSize: PIECE_SIZE } as const
  await expect(store.intake.ingest(body(), options)).rejects.toThrow('does not give back')
})

test('takes no block and no hashes that do not match', async () => {
  await using home = await scratch()
  await using origin = await openStore(home.join('a'))
  await using store = await openStore(home.join('b'))
  const { source, volume } = await beginCopy(origin, store, await ingest(origin, sample(2 * PIECE_SIZE)))

  expect(volume.learnHashes(0, source.hashesOf(1))).toBe(false)
  await volume.copyFrom([{ from: source.tree, blocks: RangeSet.of(0, 1), shift: 0 }])
  expect(volume.held.edges).toEqual([])
  await pass(source, volume, 0)
  await volume.copyFrom([{ from: source.tree, blocks: RangeSet.of(1, 2), shift: 1 }])
  expect(volume.held.edges).toEqual([0, 1])
})

test('publishing the same bytes again mends the copy in place', async () => {
  await using home = await scratch()
  await using store = await openStore(home.path)
  const bytes = sample(3 * PIECE_SIZE)
  const path = pathOf(store, await ingest(store, bytes))
  chmodSync(dirname(path), 0o755)
  rmSync(path)
  writeFileSync(path, Buffer.concat([bytes, sample(9)]).fill(0, 70_000, 70_010))
  const { ino } = statSync(path)

  await ingest(store, bytes)
  expect(fingerprint(readFileSync(path))).toBe(fingerprint(bytes))
  expect(statSync(path).ino).toBe(ino)
})

test('a piece that two broadcasts share stays findable until both are gone', async () => {
  await using home = await scratch()
  await using store = await openStore(home.path)
  const [a, b] = [await ingest(store, sample(PIECE_SIZE), 'a'), await ingest(store, sample(PIECE_SIZE), 'b')]
  const id = store.copies.get(a.digest).contentVolume.pieceId(0)

  await store.remove(a.digest)
  expect(store.copies.locate(id).copy.digest).toBe(b.digest)
  await store.remove(b.digest)
  expect(store.index.piece(id)).toBeUndefined()
})

test('evicts the least recently used, and never what is pinned, leased or the last copy', async () => {
  await using home = await scratch()
  const kept = []
  await using store = await openStore(home.path, {
    maxSize: 5.5 * (PIECE_SIZE + OVERHEAD),
    heldElsewhere: async (digest) => digest !== kept[2].digest,
  })
  for (const seed of [0, 1, 2, 3, 4]) kept.push(await ingest(store, sample(PIECE_SIZE, seed)))
  const [pinned, leased, last, usedLately, oldest] = kept
  for (const { digest } of kept.slice(1)) await store.unpin(digest, 'publisher')
  store.copies.lease(leased)
  store.copies.lease(usedLately).release()

  await expect(ingest(store, sample(3 * PIECE_SIZE))).rejects.toThrow(/quota.*400 KiB needed, .* free/)
  expect(store.holding(oldest.digest).complete).toBe(true)
  const added = await ingest(store, sample(PIECE_SIZE, 5))
  expect(store.digests()).toEqual([pinned, leased, last, usedLately, added].map(({ digest }) => digest))
})

test('work that the node can do without is ended before a claim is refused, and is refused itself', async () => {
  await using home = await scratch()
  await using store = await openStore(home.path, { maxSize: 1.5 * (PIECE_SIZE + OVERHEAD) })
  const openDraft = () => store.intake.openDraft(PIECE_SIZE, { isDispensable: true })
  const draft = await openDraft()
  const work = store.space.dispensably({ uses: [], signal: new AbortController().signal }, (signal) =>
    untilAborted(signal).finally(() => draft.discard()),
  )
  const ended = expect(work).rejects.toThrow('needs its room')

  await expect(openDraft()).rejects.toMatchObject({ code: 'no-space' })
  expect(await ingest(store, sample(PIECE_SIZE))).toMatchObject({ size: PIECE_SIZE })
  await ended
})

test("refuses a directory that another node's store, or a user's files, are in", async () => {
  await using home = await scratch()
  await using first = await openStore(home.join('a'))
  const stored = await ingest(first, sample(10))
  mkdirSync(home.join('mine/scratch'), { recursive: true })

  for (const dir of [home.join('a/store'), home.join('mine')]) {
    await expect(openStore(home.join('b'), { dir })).rejects.toThrow("does not belong to this node's home")
  }
  expect([pathOf(first, stored), home.join('mine/scratch')].every(existsSync)).toBe(true)
})

test('of what a user has deleted from its directory, it keeps only the pins', async () => {
  await using home = await scratch()
  let pinned
  {
    await using store = await openStore(home.path)
    pinned = await ingest(store, sample(10))
    await store.unpin((await ingest(store, sample(20))).digest, 'publisher')
  }
  await removeTree(home.join('store'))
  await using store = await openStore(home.path)
  await store.recovery
  expect(store.digests()).toEqual([pinned.digest])
  expect(store.holding(pinned.digest)).toEqual({ heldBytes: 0, complete: false, pins: ['publisher'] })
  expect(store.usedBytes).toBe(0)
})

test("a copy's places in the index go with it, even once its manifest is lost", async () => {
  await using home = await scratch()
  let stored, id
  {
    await using store = await openStore(home.path)
    stored = await ingest(store, sample(PIECE_SIZE))
    id = store.copies.get(stored.digest).contentVolume.pieceId(0)
  }
  rmSync(home.join('store/copies', stored.digest, 'manifest'))
  await using store = await openStore(home.path)
  expect(store.index.piece(id)).toBeDefined()

  await store.remove(stored.digest)
  expect([store.index.piece(id), store.index.piece(stored.digest)]).toEqual([undefined, undefined])
})

test('counts what a filesystem reports in its own unit, and zeros as no limit', () => {
  const stats = { type: 0, bsize: MIB, blocks: 1000, bfree: 300, bavail: 200, files: 50, ffree: 5 }
  expect(roomFrom(stats, 4096)).toEqual({
    free: { bytes: 819_200, inodes: 5 },
    total: { bytes: 4_096_000, inodes: 50 },
  })
  const none = { bytes: Infinity, inodes: Infinity }
  expect(roomFrom({ ...stats, blocks: 0, bavail: 0, files: 0, ffree: 0 }, 4096)).toEqual({ free: none, total: none })
})
