import { once } from 'node:events'
import { appendFile, readFile, rm, symlink, truncate } from 'node:fs/promises'
import { buffer } from 'node:stream/consumers'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { removeTree } from '../../src/base/remove-tree.ts'
import type { Cluster } from '../../src/client/cluster.ts'
import { MIB } from '../../src/content/limits.ts'
import { call, clientsOf, contentOf, open } from '../daemon/support.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { flipByte, outputsOf, PIECE, remove, SMALL_PIECES, soon, storedAt, unprotect } from '../support/transfers.ts'

let cluster: TestCluster
let originNode: TestNode, holderNode: TestNode, slowNode: TestNode
let origin: Cluster, holder: Cluster, slow: Cluster
let published = 0

beforeAll(async () => {
  // With no cache, what is served is what the disk holds.
  const env = { ...SMALL_PIECES, BCASTD_STORE_CACHE_SIZE: '0' }
  cluster = await startCluster([{}, {}, { env: { BCASTD_LIMIT_DOWNLOAD: '4MB/s' } }], { env })
  ;[originNode, holderNode, slowNode] = cluster.nodes
  ;[origin, holder, slow] = await clientsOf(cluster.nodes)
})
afterAll(() => cluster[Symbol.asyncDispose]())

/** New bytes each time. They end in zeros, which a hole in a file would pass for. */
async function publish(size = 4 * PIECE) {
  const bytes = Buffer.concat([sample(size, published++), Buffer.alloc(1000)])
  const broadcast = await origin.publish(bytes, { filename: 'sample.bin' })
  return { ...broadcast, right: fingerprint(bytes) }
}

const onDisk = async (path: string) => fingerprint(await readFile(path))

type Stored = ReturnType<typeof storedAt>
const HARMS: Record<string, (stored: Stored) => Promise<unknown>> = {
  'a flipped byte': ({ file }) => flipByte(file, PIECE + 5),
  'a deleted file': ({ file }) => remove(file),
  'a truncated file': async ({ file }) => truncate(await unprotect(file), PIECE + 5),
  'lost trailing zeros': async ({ file }) => truncate(await unprotect(file), 4 * PIECE),
  'an appended file': async ({ file }) => appendFile(await unprotect(file), 'more'),
  'a link in place of the file': ({ file }) => remove(file).then(() => symlink('nowhere', file)),
  'a flipped byte in the manifest': ({ manifest }) => flipByte(manifest, 10),
  'an appended manifest': async ({ manifest }) => appendFile(await unprotect(manifest), 'more'),
  // The daemon may be writing its label just then.
  'a deleted folder': ({ folder }) => soon(() => removeTree(folder)).toBeUndefined(),
}

describe.each(Object.entries(HARMS))('after %s', (_, harm) => {
  test('get, path, verify and an HTTP read each give the right bytes', async () => {
    const broadcast = await publish()
    const { name, right } = broadcast
    const stored = storedAt(holderNode, broadcast)
    await holder.path(name)

    await harm(stored)
    expect(await contentOf(holder, name)).toBe(right)
    await harm(stored)
    expect(await onDisk((await holder.path(name)).path)).toBe(right)
    await harm(stored)
    expect(await holder.verify(name)).toMatchObject([{ error: null }])
    expect(await onDisk(stored.file)).toBe(right)
    await harm(stored)
    expect(fingerprint((await call(holderNode.socket, `GET /v1/broadcasts/${name}/content`)).bytes)).toBe(right)
  })
})

test('verify names what was damaged, and then finds nothing', async () => {
  const broadcast = await publish()
  const { name } = broadcast
  await holder.path(name)
  await flipByte(storedAt(holderNode, broadcast).manifest, 10)
  await flipByte(storedAt(holderNode, broadcast).file, 2 * PIECE)

  const damaged = [`${name}_manifest`, `${name}_piece2`]
  expect(await holder.verify(name)).toMatchObject([{ damaged, repaired: true, error: null }])
  expect(await holder.verify(name)).toMatchObject([{ damaged: [], error: null }])
})

test.each([
  ['block', 'file'],
  ['manifest', 'manifest'],
] as const)('a bad %s is not taken from a holder, which learns of it and repairs itself', async (_, part) => {
  // So small that only the publisher is asked at first.
  const broadcast = await publish(1000)
  const { name, right } = broadcast
  await holder.path(name)
  const path = storedAt(originNode, broadcast)[part]
  const before = await onDisk(path)
  await flipByte(path, 10)

  expect(await contentOf(slow, name)).toBe(right)

  await soon(() => onDisk(path)).toBe(before)
  expect(slowNode.log()).not.toContain('dropped a peer')
})

test('damage to the only copy fails promptly, naming the piece, here and elsewhere, and publishing again mends it', async () => {
  const broadcast = await publish()
  const { name, right } = broadcast
  const { file } = storedAt(originNode, broadcast)
  const good = await readFile(file)
  await flipByte(file, 2 * PIECE + 5)

  const failure = { code: 5, stdout: '', stderr: expect.stringContaining(`cannot fetch ${name}_piece2: `) }
  const elsewhere = await holderNode.run('get', name)
  expect(elsewhere).toMatchObject(failure)
  expect(elsewhere.stderr).toContain('damaged')
  const [here, verified] = await Promise.all([originNode.run('get', name), originNode.run('verify', name)])
  expect(here).toMatchObject(failure)
  expect(verified.code).toBe(5)
  expect([...(await outputsOf(holderNode)), ...(await outputsOf(originNode))]).toEqual([])

  await origin.publish(good, { filename: 'sample.bin' })
  expect(await contentOf(holder, name)).toBe(right)
})

test('damage ahead of a slow HTTP reader never reaches it', async () => {
  const broadcast = await publish(12 * MIB)
  await holder.path(broadcast.name)
  const response = await open({ socketPath: holderNode.socket, path: `/v1/broadcasts/${broadcast.name}/content` })
  await once(response, 'readable')
  // This takes as long as any check that the read could have made in advance.
  await holder.verify(broadcast.name)

  await flipByte(storedAt(holderNode, broadcast).file, 11 * MIB)

  expect(fingerprint(await buffer(response))).toBe(broadcast.right)
})

test('a file that is deleted part way through its fetch is fetched again', async () => {
  const broadcast = await publish(3 * MIB)
  const { file } = storedAt(slowNode, broadcast)
  const fetching = slow.path(broadcast.name)
  await soon(async () => (await readFile(file).catch(() => '')).length).toBeGreaterThan(PIECE)

  await rm(file)

  expect(await onDisk((await fetching).path)).toBe(broadcast.right)
})

test('the only holder of the content gets its damaged manifest back from the node that asks', async () => {
  const broadcast = await publish()
  await holder.info(broadcast.name)
  await originNode.stop()
  await flipByte(storedAt(originNode, broadcast).manifest, 10)
  await originNode.start()

  expect(await contentOf(holder, broadcast.name)).toBe(broadcast.right)
})
