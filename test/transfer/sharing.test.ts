import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import type { Cluster } from '../../src/client/cluster.ts'
import { BLOCK_SIZE, KIB, MIB } from '../../src/content/limits.ts'
import { clientsOf, contentOf, copyOf } from '../daemon/support.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, readTree, sample, writeTree } from '../support/samples.ts'
import { holdersOf, PIECE, receivedBy, SMALL_PIECES, soon } from '../support/transfers.ts'

/** Room for the manifest and the frames' headers. */
const OVERHEAD = 16 * KIB

let cluster: TestCluster
let originNode: TestNode, receiverNode: TestNode
let origin: Cluster, receiver: Cluster

beforeAll(async () => {
  const env = { ...SMALL_PIECES, BCASTD_LOG_LEVEL: 'debug' }
  cluster = await startCluster([{}, { env: { BCASTD_LIMIT_DOWNLOAD: '16MiB/s' } }], { env })
  ;[originNode, receiverNode] = cluster.nodes
  ;[origin, receiver] = await clientsOf(cluster.nodes)
})
afterAll(() => cluster[Symbol.asyncDispose]())

/** How many bytes reach the receiver while `work` runs. */
async function trafficOf(work: () => Promise<unknown>): Promise<number> {
  const before = await receivedBy(receiverNode)
  await work()
  return (await receivedBy(receiverNode)) - before
}

const receive = (name: string, bytes: Buffer) => async () =>
  expect(await contentOf(receiver, name)).toBe(fingerprint(bytes))

test('nothing moves until it is asked for, and then every piece is logged and recorded in the DHT', async () => {
  const { name, pieces } = await origin.publish(sample(5 * PIECE + 1))
  const pieceNames = Array.from({ length: pieces }, (_, piece) => `${name}_piece${piece}`)
  await soon(() => holdersOf(receiver, name)).toEqual([originNode.peerId])
  expect(await copyOf(receiver, name)).toMatchObject({ heldBytes: 0 })
  expect(await receiverNode.status()).toMatchObject({ receivedBytes: 0, storeBytes: 0 })

  await receiver.path(name)
  await receiver.path(name)

  const both = [originNode.peerId, receiverNode.peerId].sort()
  for (const piece of pieceNames) {
    for (const client of [origin, receiver]) await soon(() => holdersOf(client, piece)).toEqual(both)
  }
  const linesOf = (node: TestNode, start: string) => node.log().split(`"msg":"${start}`).length - 1
  expect(linesOf(originNode, `stored ${name} (1.25 MiB)`)).toBe(1)
  expect(linesOf(receiverNode, `fetched ${name} (1.25 MiB) in `)).toBe(1)
  for (const piece of pieceNames) expect(linesOf(receiverNode, `fetched ${piece}"`)).toBe(1)
})

test('simultaneous gets on one node share one fetch', async () => {
  const bytes = sample(4 * MIB, 'shared')
  const { name } = await origin.publish(bytes)
  const gets = Array.from({ length: 4 }, () => receive(name, bytes))

  expect(await trafficOf(() => Promise.all(gets.map((get) => get())))).toBeLessThan(bytes.length + OVERHEAD)
})

test('a selection fetches only its own blocks, and its path shows only whole, selected files', async () => {
  const [wanted, small] = [sample(2 * PIECE + 1, 'wanted'), sample(40 * KIB, 'small')]
  const neighbours = Object.fromEntries(['a', 'y', 'z'].map((file) => [`small/${file}`, sample(100 * KIB, file)]))
  const tree = { ...neighbours, 'small/m': small, wanted, unwanted: sample(4 * PIECE, 'unwanted') }
  const source = await writeTree(join(originNode.dir, 'model'), tree)
  const { name } = await origin.publish(source)
  const only = ['wanted', 'small/m']

  const traffic = await trafficOf(() => receiver.path(name, { only }))

  expect(traffic).toBeLessThan(wanted.length + 2 * BLOCK_SIZE + OVERHEAD)
  const selected = { wanted: fingerprint(wanted), 'small/m': fingerprint(small) }
  const { path } = await receiver.path(name, { only })
  expect(await readTree(path)).toEqual(selected)
  expect(await receiver.verify(name)).toMatchObject([{ damaged: [], error: null }])
  expect(await copyOf(receiver, name)).toMatchObject({ held: false })
  expect(await readTree((await receiver.path(name)).path)).toEqual(await readTree(source))
  expect(await readTree(path)).toEqual(selected)
})

test('pieces that another broadcast brought are not fetched again', async () => {
  const [weights, extra] = [sample(2 * MIB, 'weights'), sample(PIECE, 'extra')]
  await receiver.path((await origin.publish(weights)).name)
  const source = await writeTree(join(originNode.dir, 'bundle'), { extra, 'renamed/weights': weights })
  const { name } = await origin.publish(source)

  const { path, fetchedBytes, reusedBytes } = await receiver.path(name)

  expect({ fetchedBytes, reusedBytes }).toEqual({ fetchedBytes: extra.length, reusedBytes: weights.length })
  expect(await readTree(path)).toEqual(await readTree(source))
})

test('a new version with a change in every piece fetches only the changed blocks, and leaves the old one be', async () => {
  const old = sample(16 * PIECE, 'version')
  const changed = Buffer.from(old)
  for (let piece = 0; piece < 16; piece++) changed[piece * PIECE + (piece % 4) * BLOCK_SIZE + 7] ^= 1
  const { path } = await receiver.path((await origin.publish(old, { filename: 'table.db' })).name)
  const { name } = await origin.publish(changed, { filename: 'table.db' })

  expect(await trafficOf(receive(name, changed))).toBeLessThan(16 * BLOCK_SIZE + OVERHEAD)
  expect(fingerprint(await readFile(path))).toBe(fingerprint(old))
})

test('data that compresses moves compressed, also right after data that does not', async () => {
  await receiver.path((await origin.publish(sample(4 * MIB, 'noise'))).name)
  const text = Buffer.from(Array.from({ length: 100_000 }, (_, row) => `${row},customer,${row % 97}\n`).join(''))
  const { name } = await origin.publish(text)

  expect(await trafficOf(receive(name, text))).toBeLessThan(text.length / 2)
})
