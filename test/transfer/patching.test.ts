import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import type { Cluster } from '../../src/client/cluster.ts'
import { BLOCK_SIZE, GIB, MIB } from '../../src/content/limits.ts'
import { patchBudget, waitBudgetMs } from '../../src/transfer/patching/budget.ts'
import { routeTo } from '../../src/transfer/patching/route.ts'
import { call, clientsOf, contentOf, copyOf } from '../daemon/support.ts'
import { clusterOfFile } from '../support/cluster.ts'
import { fingerprint, readTree, sample, writeTree } from '../support/samples.ts'
import { receivedBy, SMALL_PIECES, soon } from '../support/transfers.ts'
import { PATCH_SIZE, patchOf, Series, stepped, take, VERSION_SIZE } from '../support/versions.ts'

const cluster = await clusterOfFile(3, { env: { ...SMALL_PIECES, BCASTD_LOG_LEVEL: 'debug' } })
const [originNode, receiverNode] = cluster.nodes
let origin: Cluster, receiver: Cluster, other: Cluster

beforeAll(async () => {
  ;[origin, receiver, other] = await clientsOf(cluster.nodes)
})

const PATCHED = { fetchedBytes: expect.toSatisfy((bytes: number) => bytes < PATCH_SIZE) }
const UNPATCHED = { fetchedBytes: VERSION_SIZE, patchBytes: 0, savedBytes: 0 }

test("a tag's next version travels as a patch, which is no broadcast and changes no digest", async () => {
  const series = new Series(origin, 'rl')
  const first = await series.next()
  for (const client of [receiver, other]) await take(client, first)
  const second = await series.next()
  const progress: number[] = []

  const fetched = await receiverNode.get('rl')
  await other.path('rl', { onProgress: ({ savedBytes }) => progress.push(savedBytes) })

  const { patchBytes } = fetched
  const savedBytes = VERSION_SIZE - patchBytes
  expect(fingerprint(await readFile(fetched.path))).toBe(fingerprint(second.bytes))
  expect(fetched).toMatchObject({ fetchedBytes: patchBytes, reusedBytes: savedBytes, savedBytes })
  expect(patchBytes).toBeLessThan(PATCH_SIZE)
  expect(progress.at(-1)).toBe(savedBytes)
  expect((await receiver.list()).map(({ name }) => name)).toEqual([first.name, second.name])
  expect(await receiver.info('rl')).toMatchObject({ base: first.digest })
  expect(await receiver.verify()).toMatchObject(Array(2).fill({ damaged: [], error: null }))
  expect((await originNode.run('rollout', 'rl')).stdout).toMatch(/SAVED\n[^]*3 of 3 nodes; patches saved 5\.9\d MiB/)
  expect((await other.publish(second.bytes, { filename: 'sample.bin', base: 'rl' })).digest).toBe(second.digest)
})

test('with no tag, the base is the last of its file name, unless another is given', async () => {
  const bytes = sample(VERSION_SIZE, 'by name')
  const first = await origin.publish(bytes, { filename: 'table.db' })
  await receiver.path(first.ref)
  const upload = async (seed: number, query: string) =>
    (await call(originNode.socket, `POST /v1/broadcasts?${query}`, stepped(bytes, seed))).json()

  for (const { ref } of [
    await upload(1, 'filename=table.db'),
    await upload(2, `filename=renamed.db&base=${first.name}`),
    await originNode.publish(stepped(bytes, 3), '--base', first.name),
    await origin.publish(stepped(bytes, 4), { filename: 'other.db', base: first.digest }),
  ]) {
    expect(await receiver.path(ref)).toMatchObject(PATCHED)
  }
})

test('a base that is unknown or destroyed is refused before anything is published', async () => {
  const { name } = await origin.publish(Buffer.from('gone'))
  await origin.destroy(name)
  const before = await origin.list()

  expect(await originNode.run('publish', import.meta.filename, '--base', 'nope')).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('cannot use nope as the base: unknown tag nope'),
  })
  await expect(origin.broadcast(1, { base: name })).rejects.toMatchObject({ code: 'destroyed' })
  await expect(origin.publish(Buffer.from('x'), { base: '' })).rejects.toMatchObject({ code: 'usage' })
  expect(await origin.list()).toEqual(before)
})

test('a value under a tag is patched too', async () => {
  const bytes = sample(VERSION_SIZE, 'value')
  const next = stepped(bytes, 1)
  await receiver.path((await origin.broadcast(bytes, { tag: 'weights' })).ref)
  const { ref } = await origin.broadcast(next, { tag: 'weights' })

  expect(await receiver.path(ref)).toMatchObject(PATCHED)
  expect(fingerprint((await receiver.open(ref).value()) as Buffer)).toBe(fingerprint(next))
})

test('a node that has skipped versions takes a chain, and stores none of those in between', async () => {
  const series = new Series(origin, 'chain')
  const first = await series.next()
  for (const client of [receiver, other]) await take(client, first)
  const [second, , fourth] = [await series.next(), await series.next(), await series.next()]

  const { fetchedBytes, patchBytes } = await take(receiver, fourth)

  expect(fetchedBytes).toBe(patchBytes)
  expect(patchBytes).toBeLessThan(3 * PATCH_SIZE)
  expect(await copyOf(receiver, second.name)).toMatchObject({ heldBytes: 0 })
  await origin.destroy(second.ref)
  await soon(() => copyOf(other, second.name)).toBeUndefined()
  expect(await take(other, fourth)).toMatchObject(UNPATCHED)
})

test('a large patch is made only when it is asked for, and a chain of them is not worth having', async () => {
  const series = new Series(origin, 'tuned')
  const first = await series.next()
  for (const client of [receiver, other]) await take(client, first)
  const second = await series.next({ share: 4 })
  await soon(() => originNode.log()).toMatch(new RegExp(`${second.digest}.*a patch would be too large`))
  expect(await patchOf(originNode, second)).toBeUndefined()

  expect((await take(receiver, second)).savedBytes).toBeGreaterThan(VERSION_SIZE / 2)
  for (let count = 0; count < 3; count++) await series.next({ share: 4 })
  expect(await take(other, await series.next({ share: 4 }))).toMatchObject(UNPATCHED)
})

test('unrelated content gets no patch', async () => {
  await take(receiver, await new Series(origin, 'one').next({ tag: 'unrelated' }))
  const next = await new Series(origin, 'two').next({ tag: 'unrelated' })

  expect(await take(receiver, next)).toMatchObject(UNPATCHED)
  expect(await patchOf(originNode, next)).toBeUndefined()
})

test('simultaneous readers share one patch, and a small range takes only its block', async () => {
  const series = new Series(origin, 'readers')
  await take(receiver, await series.next())
  const { name, bytes } = await series.next()
  const before = await receivedBy(receiverNode)

  const range = await call(receiverNode.socket, `GET /v1/broadcasts/${name}/content`, undefined, { range: 'bytes=7-9' })
  expect(range.bytes).toEqual(bytes.subarray(7, 10))
  expect(await copyOf(receiver, name)).toMatchObject({ heldBytes: BLOCK_SIZE })

  const whole = call(receiverNode.socket, `GET /v1/broadcasts/${name}/content`).then(({ bytes }) => fingerprint(bytes))
  const reads = await Promise.all([whole, contentOf(receiver, name), contentOf(receiver, name)])
  expect(reads).toEqual(Array(3).fill(fingerprint(bytes)))
  expect((await receivedBy(receiverNode)) - before).toBeLessThan(BLOCK_SIZE + PATCH_SIZE)
})

test('a selection is patched from the same selection of the base, and a small one takes no patch', async () => {
  const [a, b] = [sample(2 * MIB, 'a'), sample(2 * MIB, 'b')]
  const publish = async (tree: Record<string, Buffer | string>) =>
    origin.publish(await writeTree(join(originNode.dir, 'shards'), tree), { tag: 'shards' })
  await receiver.path((await publish({ a, b, config: 'one' })).ref, { only: ['a'] })
  const { ref, name } = await publish({ a: stepped(a, 1), b: stepped(b, 1), config: 'two' })

  expect(await receiver.path(ref, { only: ['config'] })).toMatchObject({ fetchedBytes: 3, patchBytes: 0 })
  const { path, savedBytes } = await receiver.path(ref, { only: ['a'] })

  expect(savedBytes).toBeGreaterThan(0.95 * a.length)
  expect(await readTree(path)).toEqual({ a: fingerprint(stepped(a, 1)) })
  expect(await copyOf(receiver, name)).toMatchObject({ heldBytes: a.length + 3 })
})

test('two selections that are read at once are both patched', async () => {
  const [a, b] = [sample(2 * MIB, 'left'), sample(2 * MIB, 'right')]
  const publish = async (tree: Record<string, Buffer>) =>
    origin.publish(await writeTree(join(originNode.dir, 'halves'), tree), { tag: 'halves' })
  const first = await publish({ a, b })
  for (const file of ['a', 'b']) await receiver.path(first.ref, { only: [file] })
  const { ref } = await publish({ a: stepped(a, 1), b: stepped(b, 1) })

  const both = await Promise.all(['a', 'b'].map((file) => receiver.path(ref, { only: [file] })))

  expect(both).toMatchObject([PATCHED, PATCHED])
})

test('the faster the link, the smaller a patch must be, and the shorter a chain', () => {
  const shareAt = (mbit: number, patches = 1) =>
    patchBudget({ bytes: GIB, patches, threads: 1, linkRate: (mbit * 1e6) / 8 }) / GIB

  expect(shareAt(100)).toBeGreaterThan(0.4)
  expect(shareAt(2000)).toBeLessThan(0.4)
  expect(shareAt(2000)).toBeGreaterThan(0.01)
  expect(shareAt(2000, 32)).toBe(0)
  expect(shareAt(100, 10)).toBeGreaterThan(0.1)
  expect(shareAt(100_000)).toBe(0)
})

test('a patch that is being made is waited for about as long as it would save, and a moment on any link', () => {
  const waitAt = (linkRate: number) => waitBudgetMs({ bytes: 300 * MIB, patches: 1, threads: 1, linkRate })

  expect([30 * MIB, 150 * MIB, 300 * MIB, Infinity].map(waitAt)).toEqual([10_000, 2000, 1000, 1000])
})

test('a route is the shortest way back to what is held, also where versions come round again', () => {
  const bases: Record<string, string[]> = { d: ['c', 'b'], c: ['b'], b: ['a'], a: ['d'] }
  const named = (digest: string) =>
    bases[digest].map((base) => ({ name: '', digest, manifestSize: 1, publisher: '', base }))
  const routeFrom = (held: string) =>
    routeTo('d', { named, isHeld: (digest) => digest === held }).map(({ base, target }) => base + target)

  expect(routeFrom('a')).toEqual(['ab', 'bd'])
  expect(routeFrom('nothing')).toEqual([])
})
