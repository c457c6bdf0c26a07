import { chmodSync, writeFileSync } from 'node:fs'
import { readFile, rm, truncate } from 'node:fs/promises'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import type { Resolved } from '../../src/api/types.ts'
import { MIB } from '../../src/content/limits.ts'
import type { Cluster } from '../../src/index.ts'
import { call } from '../daemon/support.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, readTree, sample, scratch, writeTree } from '../support/samples.ts'
import { flipByte, storedAt, unprotect } from '../support/transfers.ts'

const SIZE = 12 * MIB
let cluster: TestCluster
let originNode: TestNode, holderNode: TestNode
let origin: Cluster, holder: Cluster
let published = 0

beforeAll(async () => {
  cluster = await startCluster(2, { env: { BCASTD_STORE_CACHE_SIZE: '0' } })
  ;[originNode, holderNode] = cluster.nodes
  origin = await originNode.client()
  holder = await holderNode.client()
})
afterAll(() => cluster[Symbol.asyncDispose]())

async function publish() {
  const bytes = sample(SIZE, published++)
  return { ...(await origin.publish(bytes, { filename: 'sample.bin' })), bytes }
}

/** Calls `act` once, when the daemon says that it has all of it. */
function whenHeld(act: () => void) {
  let done = false
  return ({ heldBytes, totalBytes }) => {
    if (!done && heldBytes === totalBytes) act()
    done ||= heldBytes === totalBytes
  }
}

/** Reads as a slow reader would, with a pause after the first chunk. */
async function readAround(client: Cluster, broadcast: Resolved, pause: () => Promise<unknown>) {
  const chunks: Uint8Array[] = []
  try {
    for await (const chunk of client.read(broadcast.name)) if (chunks.push(chunk) === 1) await pause()
    return { bytes: Buffer.concat(chunks) }
  } catch (error) {
    return { bytes: Buffer.concat(chunks), error }
  }
}

test.each<[string, (file: string) => Promise<unknown>]>([
  ['changed', (file) => flipByte(file, SIZE - 5)],
  ['cut short', async (file) => truncate(await unprotect(file), SIZE / 2)],
  ['deleted', (file) => rm(file)],
])('a stored file that is %s ahead of a reader is repaired, and the reader gets the right bytes', async (_, harm) => {
  const broadcast = await publish()
  const { file } = storedAt(holderNode, broadcast)
  await holder.path(broadcast.name)

  const { bytes, error } = await readAround(holder, broadcast, async () => {
    // This takes as long as any check that the daemon could make in advance.
    await holder.verify(broadcast.name)
    await harm(file)
  })

  expect(error).toBeUndefined()
  expect([bytes, await readFile(file)].map(fingerprint)).toEqual(Array(2).fill(fingerprint(broadcast.bytes)))
})

test('damage that no peer can repair fails the read, and not one wrong byte is given', async () => {
  const broadcast = await publish()

  const { bytes, error } = await readAround(origin, broadcast, async () => {
    await origin.verify(broadcast.name)
    await flipByte(storedAt(originNode, broadcast).file, SIZE - 5)
  })

  expect(error).toMatchObject({ code: 'unreachable' })
  expect(fingerprint(bytes)).toBe(fingerprint(broadcast.bytes.subarray(0, bytes.length)))
})

test('a reader whose copy is dropped and begun again gets no holes', async () => {
  const broadcast = await publish()
  await holder.path(broadcast.name)

  const { bytes, error } = await readAround(holder, broadcast, async () => {
    await holder.verify(broadcast.name)
    await origin.destroy(broadcast.name)
    await expect.poll(() => readFile(storedAt(holderNode, broadcast).manifest).catch(() => 'gone')).toBe('gone')
    const { name } = await origin.publish(broadcast.bytes, { filename: 'sample.bin' })
    await call(holderNode.socket, `GET /v1/broadcasts/${name}/content`, undefined, { range: 'bytes=-8' })
  })

  expect(error).toMatchObject({ code: 'destroyed' })
  expect(fingerprint(bytes)).toBe(fingerprint(broadcast.bytes.subarray(0, bytes.length)))
})

test('a small file that changes after the daemon has passed it is put right in the output', async () => {
  await using dir = await scratch()
  const source = await writeTree(dir.join('tree'), { a: 'neighbour', b: 'chosen', c: sample(MIB, 'unwanted') })
  const { name } = await origin.publish(source)
  const stored = join((await holder.path(name)).path, 'b')
  const onProgress = whenHeld(() => {
    chmodSync(stored, 0o644)
    writeFileSync(stored, 'CHOSEN')
  })

  const { path } = await holder.get(name, { output: dir.join('copy'), only: ['b'], onProgress })

  expect(await readTree(path)).toEqual({ b: 'chosen' })
})

test('block hashes are given only for pieces that exist', async () => {
  const { name } = await publish()
  const ask = (query: string) => call(originNode.socket, `GET /v1/broadcasts/${name}/hashes?${query}`)
  expect((await ask('piece=1&count=2')).bytes).toHaveLength(2 * 64 * 32)
  for (const query of ['piece=3', 'piece=1&count=3', 'piece=-1', 'count=x']) expect((await ask(query)).status).toBe(400)
})
