// The store and the database disagree, because one of them is missing or has been set back.
import { cp, mkdir, readdir, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { removeTree } from '../../src/base/remove-tree.ts'
import { MIB } from '../../src/content/limits.ts'
import { clientsOf, contentOf, copyOf } from '../daemon/support.ts'
import { startCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, readTree, sample, writeTree } from '../support/samples.ts'
import { flipByte, receivedBy, remove, SMALL_PIECES, soon, storedAt } from '../support/transfers.ts'

const bytes = sample(MIB)
const right = fingerprint(bytes)

/** Moves something of a home away, until the result puts it back in place of whatever is there by then. */
async function hide(node: TestNode, name: string): Promise<() => Promise<void>> {
  const [place, aside] = [join(node.home, name), join(node.dir, 'aside')]
  await rename(place, aside)
  return () => removeTree(place).then(() => rename(aside, place))
}

async function whileStopped<Result>(node: TestNode, change: () => Promise<Result>): Promise<Result> {
  await node.stop()
  const result = await change()
  await node.start()
  return result
}

test.for(['store', 'store/copies'])('a start without %s loses nothing, not even a pin', async (missing) => {
  await using cluster = await startCluster(1, { env: SMALL_PIECES })
  const [node] = cluster.nodes
  const client = await node.client()
  const tree = { 'a/b': 'small', empty: '', link: { link: 'a/b' }, weights: bytes }
  const source = await writeTree(join(node.dir, 'model'), tree)
  const { name } = await client.publish(source, { tag: 'prod' })

  const putBack = await whileStopped(node, () => hide(node, missing))
  expect(await copyOf(client, name)).toMatchObject({ held: false })
  await whileStopped(node, putBack)

  await soon(() => copyOf(client, name)).toMatchObject({ held: true, pins: ['publisher'] })
  const other = await (await cluster.add()).client()
  expect(await readTree((await other.path('prod')).path)).toEqual(await readTree(source))
  expect(node.log()).toContain('copies are missing')
})

test('a store that goes and comes back under a running daemon loses nothing, and takes publishes meanwhile', async () => {
  await using cluster = await startCluster(2)
  const [node] = cluster.nodes
  const [client, other] = await clientsOf(cluster.nodes)
  const { name } = await client.publish(bytes)

  const putBack = await hide(node, 'store')
  await expect(contentOf(client, name)).rejects.toMatchObject({ code: 'unreachable' })
  const meanwhile = await client.publish(sample(10), { replicas: 1 })
  await putBack()

  expect(await contentOf(other, name)).toBe(right)
  expect(await contentOf(client, meanwhile.name)).toBe(fingerprint(sample(10)))
  await node.restart()
  expect(await copyOf(client, name)).toMatchObject({ held: true, pins: ['publisher'] })
})

test('a store whose copies are deleted under a running daemon takes publishes', async () => {
  await using cluster = await startCluster(1)
  const client = await cluster.nodes[0].client()
  await client.publish(sample(10))

  await removeTree(join(cluster.nodes[0].home, 'store/copies'))

  expect(await contentOf(client, (await client.publish(bytes)).name)).toBe(right)
})

test('a copy of a home does not open the store that the original is using', async () => {
  await using cluster = await startCluster(0)
  const env = { BCASTD_STORE_DIR: join(cluster.dir, 'store') }
  const [original, copy] = [await cluster.add({ env }), await cluster.prepare({ env })]
  await whileStopped(original, () => cp(original.home, copy.home, { recursive: true }))

  expect(await copy.run('start')).toMatchObject({ code: 2, stderr: expect.stringContaining(original.home) })
})

test('the only copy of a file that was moved out of the store is served again once it is back', async () => {
  await using cluster = await startCluster(2)
  const [client, other] = await clientsOf(cluster.nodes)
  const broadcast = await client.publish(bytes, { filename: 'sample.bin' })
  const putBack = await hide(cluster.nodes[0], join('store/copies', broadcast.digest))
  expect(await client.verify()).toMatchObject([{ repaired: false }])

  await putBack()

  expect(await contentOf(other, broadcast.name)).toBe(right)
})

test.for(['set back', 'lost'])('a lone node whose database is %s keeps its copies, names and pins', async (how) => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const client = await node.client()
  const [db, backup] = [join(node.home, 'db'), join(node.dir, 'backup')]
  const early = await client.publish(sample(10))
  await whileStopped(node, () => (how === 'lost' ? mkdir(backup) : cp(db, backup, { recursive: true })))
  const late = await client.publish(bytes)
  await client.path(early.name)
  const destroyed = await client.destroy((await client.publish(sample(20))).name)

  await whileStopped(node, () => rm(db, { recursive: true }).then(() => rename(backup, db)))

  expect([early, late, destroyed].map(({ name }) => name)).not.toContain((await client.publish(sample(30))).name)
  expect(await contentOf(client, late.name)).toBe(right)
  expect(await copyOf(client, late.name)).toMatchObject({ held: true, pins: ['publisher'] })
  expect(await copyOf(client, early.name)).toMatchObject({ held: true, pins: ['publisher', 'path'] })
})

test('a replica whose database is lost is still a replica, and fetches nothing again', async () => {
  await using cluster = await startCluster(2)
  const [originNode, replicaNode] = cluster.nodes
  const [origin, replica] = await clientsOf(cluster.nodes)
  const { name } = await origin.publish(bytes, { replicas: 1 })

  await whileStopped(replicaNode, () => rm(join(replicaNode.home, 'db'), { recursive: true }))
  await originNode.stop()

  expect(await contentOf(replica, name)).toBe(right)
  expect(await copyOf(replica, name)).toMatchObject({ held: true, pins: ['replica'] })
  expect(await receivedBy(replicaNode)).toBe(0)
})

test('a copy whose name is known nowhere gets a new one, and one that cannot prove itself is kept', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const client = await node.client()
  const [sound, unproven] = [await node.publish(bytes), await node.publish(sample(100))]

  await whileStopped(node, async () => {
    await rm(join(node.home, 'db'), { recursive: true })
    for (const broadcast of [sound, unproven]) await remove(join(storedAt(node, broadcast).folder, 'label'))
    await flipByte(storedAt(node, unproven).manifest, 10)
  })

  await soon(() => client.list()).toMatchObject([{ digest: sound.digest, held: true, pins: ['publisher'] }])
  expect(await contentOf(client, sound.digest)).toBe(right)
  await node.restart()
  expect(await readdir(join(storedAt(node, unproven).folder, 'data'))).toEqual(['sample.bin'])
})

test("another node's store stops the start, and the advice takes its copies in", async () => {
  await using cluster = await startCluster(0)
  const env = { BCASTD_STORE_DIR: join(cluster.dir, 'store') }
  const gone = await cluster.add({ env })
  const { name } = await gone.publish(bytes)
  await gone.stop()
  const heir = await cluster.prepare({ env })

  const { code, stderr } = await heir.run('start')
  expect(code).toBe(2)
  await rm(/delete only (\S+),/.exec(stderr)![1])
  await heir.start()

  expect(fingerprint(await heir.read(name))).toBe(right)
})
