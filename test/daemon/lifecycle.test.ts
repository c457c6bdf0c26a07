import { chmod, writeFile } from 'node:fs/promises'
import { expect, test } from 'vitest'
import { KIB, MIB } from '../../src/content/limits.ts'
import { openHome } from '../../src/daemon/home.ts'
import { createLog } from '../../src/daemon/log.ts'
import { loadSettings } from '../../src/settings/load.ts'
import { Store } from '../../src/store/store.ts'
import { NO_DAEMON } from '../store/support.ts'
import { startCluster } from '../support/cluster.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { clientsOf, contentOf, copyOf, open } from './support.ts'

const bytes = sample(300 * KIB)

test('destroy ends a slow fetch, spares a twin name, and reaches a holder that was down', async () => {
  await using cluster = await startCluster([{}, {}, { env: { BCASTD_LIMIT_DOWNLOAD: '100kB/s' } }])
  const [originNode, holderNode, slowNode] = cluster.nodes
  const [origin, holder, slow] = await clientsOf(cluster.nodes)
  const big = sample(8 * MIB)
  const [first, twin] = [await origin.publish(big), await origin.publish(big)]
  await holder.path(first.name)
  await holderNode.kill()

  const [ofFirst, ofTwin] = [first, twin].map(({ name }) => slow.path(name).catch((error) => error))
  await expect.poll(async () => (await copyOf(slow, first.name))?.heldBytes).toBeGreaterThan(0)
  await origin.destroy(first.name)
  expect(await ofFirst).toMatchObject({ code: 'destroyed', message: expect.stringContaining(originNode.peerId) })
  expect(await contentOf(origin, twin.name)).toBe(fingerprint(big))

  await origin.destroy(twin.name)
  expect(await ofTwin).toMatchObject({ code: 'destroyed', message: expect.stringContaining(twin.name) })
  await holderNode.start()
  for (const node of [originNode, holderNode, slowNode]) {
    await expect.poll(async () => (await node.status()).storeBytes).toBe(0)
  }
})

test('unpersist drops what can be fetched again, but not from under a reader and never the last copy', async () => {
  await using cluster = await startCluster(3)
  const [origin, one, other] = await clientsOf(cluster.nodes)
  const { name } = await origin.publish(bytes)

  await one.path(name)
  expect((await one.unpersist(name)).dropped).toBe(1)
  expect((await origin.unpersist(name)).dropped).toBe(0)
  expect(await copyOf(one, name)).toMatchObject({ heldBytes: 0, pins: [] })

  await contentOf(one, name)
  await other.path(name)
  expect((await origin.unpersist(name, { everywhere: true })).dropped).toBe(1)
  expect(await copyOf(other, name)).toMatchObject({ held: true, pins: ['path'] })

  const reading = await open({
    socketPath: cluster.nodes[2].socket,
    method: 'POST',
    path: `/v1/broadcasts/${name}/fetch`,
  })
  await expect(other.unpersist(name)).rejects.toThrow(/being read/)
  reading.destroy()

  await cluster.nodes[0].stop()
  await expect(other.unpersist(name)).rejects.toThrow(/no pinned copy/)
  expect(await copyOf(other, name)).toMatchObject({ held: true, pins: ['path'] })
  expect((await other.unpersist(name, { force: true })).dropped).toBe(1)
})

test('eviction makes room, but not with the last copy; verify repairs from a peer', async () => {
  await using cluster = await startCluster([{}, { env: { BCASTD_STORE_MAX_SIZE: '500KiB' } }])
  const [origin, small] = await clientsOf(cluster.nodes)
  const [first, second] = [await origin.publish(sample(300 * KIB, 1)), await origin.publish(bytes)]
  await contentOf(small, first.name)
  const { path } = await small.path(second.name)
  expect(await copyOf(small, first.name)).toMatchObject({ heldBytes: 0 })

  await chmod(path, 0o644)
  await writeFile(path, 'damage', { flag: 'r+' })
  expect(await small.verify()).toMatchObject([{ damaged: [`${second.name}_piece0`], repaired: true, error: null }])

  await small.unpersist(second.name)
  await contentOf(small, second.name)
  await cluster.nodes[0].stop()
  await expect(small.publish(sample(300 * KIB, 3))).rejects.toMatchObject({ code: 'no-space' })
  expect(await contentOf(small, second.name)).toBe(fingerprint(bytes))
})

test('a ttl outlasts a crash, and waits while a tag points at the broadcast', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const client = await node.client()
  const names = async () => (await client.list()).map(({ name }) => name)
  const tagged = await client.publish(sample(10, 1), { ttl: 1, tag: 'model' })
  const lasting = await client.publish(sample(10, 2), { ttl: '1h' })
  await client.publish(sample(10, 3), { ttl: '1s' })
  await node.kill()
  await node.start()

  await expect.poll(names).toEqual([tagged.name, lasting.name])
  await client.tag('model', lasting.name)
  await expect.poll(names).toEqual([lasting.name])
})

test('a ttl outlasts a crash between the naming and the end of the publish', async () => {
  await using cluster = await startCluster(2)
  const [node, keeper] = cluster.nodes
  const client = await node.client()
  // The replica is too slow ever to finish, and is down when its own countdown would end.
  await keeper.restart({ env: { BCASTD_LIMIT_DOWNLOAD: '100kB/s' } })
  const publishing = client.publish(sample(16 * MIB), { ttl: 1, replicas: 1 }).catch((error) => error)
  await expect.poll(async () => (await keeper.status()).storeBytes).toBeGreaterThan(0)
  expect(await client.list()).toHaveLength(1)
  await Promise.all([node.kill(), keeper.kill()])
  expect(await publishing).toBeInstanceOf(Error)

  await node.start()
  await expect.poll(() => client.list()).toEqual([])
})

test('a copy that a crash left without a name is swept, and named copies stay', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const client = await node.client()
  const { name } = await client.publish(bytes)
  const { storeBytes } = await node.status()
  await node.stop()

  const settings = loadSettings({ home: node.home }, {})
  const db = await openHome(settings)
  const store = await Store.open(
    { db, log: createLog('silent'), heldElsewhere: async () => false, ...NO_DAEMON },
    { ...settings.store, home: node.home, owner: node.peerId, isRunningIn: async () => false },
  )
  const body = (async function* () {
    yield sample(MIB, 'nameless')
  })()
  await store.intake.ingest(body, { kind: 'file', name: 'nameless', encoding: '', pieceSize: settings.pieceSize })
  await store.close()
  await db.close()

  await node.start()
  await expect.poll(async () => (await node.status()).storeBytes).toBe(storeBytes)
  expect(await contentOf(client, name)).toBe(fingerprint(bytes))
})
