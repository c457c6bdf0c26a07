// Patches in a fleet, and in the store.
import { readFile, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { KIB, MIB } from '../../src/content/limits.ts'
import { freePort, startCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { receivedBy, SMALL_PIECES, soon } from '../support/transfers.ts'
import { PATCH_SIZE, patchesMadeBy, patchesOn, Series, stepped, take, VERSION_SIZE } from '../support/versions.ts'
import { clientsOf, contentOf, copyOf, send } from './support.ts'

test('followers and a push wait for the patch, and share the rollout with a node that has no base', async () => {
  const port = await freePort()
  const follows = { BCASTD_FOLLOW: 'model', BCASTD_HTTP_LISTEN: `${port}` }
  await using cluster = await startCluster([{}, { env: follows }, {}], { env: SMALL_PIECES })
  const [originNode, follower, pushed] = cluster.nodes
  const origin = await originNode.client()
  const series = new Series(origin)
  await origin.push((await series.next()).ref)
  const newcomer = await cluster.add()

  const { ref, bytes } = await series.next()
  const nodes = await origin.push(ref)

  const savedOn = ({ peerId }: { peerId: string }) => nodes.find((node) => node.peerId === peerId)!.savedBytes
  for (const node of [follower, pushed]) expect(savedOn(node)).toBeGreaterThan(VERSION_SIZE - PATCH_SIZE)
  expect(savedOn(newcomer)).toBeUndefined()
  for (const client of await clientsOf(cluster.nodes)) expect(await contentOf(client, ref)).toBe(fingerprint(bytes))
  const { text } = await send({ host: '127.0.0.1', port, path: '/metrics' })
  expect(text).toContain(`\nbcastd_patch_saved_bytes_total ${savedOn(follower)}\n`)
  expect(text).toContain(`\nbcastd_patch_bytes_total ${VERSION_SIZE - savedOn(follower)!}\n`)
  expect(text).toContain('\nbcastd_copies 2\n')
})

test('a download that proves slower than the last one is left for a large patch', async () => {
  await using cluster = await startCluster(2, { env: SMALL_PIECES })
  const [origin, receiver] = await clientsOf(cluster.nodes)
  const series = new Series(origin)
  await take(receiver, await series.next())
  await receiver.path((await origin.publish(sample(32 * MIB))).ref)
  await cluster.nodes[0].restart({ env: { BCASTD_LIMIT_UPLOAD: '512KiB/s' } })

  expect((await take(receiver, await series.next({ share: 8 }))).savedBytes).toBeGreaterThan(VERSION_SIZE / 4)
})

test('for a publisher with no daemon, a replica that has the base makes the patch, and the others use it', async () => {
  await using cluster = await startCluster(4)
  const members = [...cluster.nodes]
  const visitor = await cluster.prepare({ bootstrap: [] })
  const publish = (bytes: Buffer) =>
    visitor.publish(bytes, '--tag', 'prod', '--replicas', '1', '--bootstrap', members[0].address)
  const bytes = sample(VERSION_SIZE)
  const first = await members[0].publish(bytes, '--tag', 'prod')
  const withBase = await clientsOf(members.slice(0, 3))
  await Promise.all(withBase.map((client) => client.path(first.ref)))

  const second = { ...(await publish(stepped(bytes, 1))), bytes: stepped(bytes, 1) }
  const fetched = await Promise.all(withBase.map((client) => take(client, second)))

  const [replica, ...others] = fetched.map(({ fetchedBytes }) => fetchedBytes).sort((a, b) => a - b)
  expect(replica).toBe(0)
  for (const bytes of others) expect(bytes).toBeLessThan(PATCH_SIZE)
  expect(members.map(patchesMadeBy).sort()).toEqual([0, 0, 0, 1])
})

test('a patch counts in the store, outlasts a restart and a lost database, and goes with its broadcast', async () => {
  await using cluster = await startCluster(2)
  const [originNode, receiverNode] = cluster.nodes
  const [origin, receiver] = await clientsOf(cluster.nodes)
  const series = new Series(origin)
  const first = await series.next()
  await take(receiver, first)
  const { storeBytes: ofOne } = await originNode.status()
  const second = await series.next()
  await soon(() => patchesMadeBy(originNode)).toBe(1)
  const [patch] = await patchesOn(originNode)
  expect((await originNode.status()).storeBytes).toBeGreaterThan(2 * ofOne + (await stat(patch)).size)

  await originNode.restart()
  expect((await take(receiver, second)).patchBytes).toBe((await readFile(patch)).length)
  await receiver.unpersist(second.ref)
  expect(await patchesOn(receiverNode)).toEqual([])

  await originNode.stop()
  await rm(join(originNode.home, 'db'), { recursive: true })
  await originNode.start()
  await soon(() => origin.list()).toMatchObject([{ held: true }, { held: true }])
  expect((await take(receiver, second)).fetchedBytes).toBeLessThan(PATCH_SIZE)
  expect(await origin.list()).toHaveLength(2)

  await origin.destroy(second.ref, { force: true })
  for (const node of cluster.nodes) await soon(() => patchesOn(node)).toEqual([])
  await soon(() => originNode.status()).toMatchObject({ storeBytes: ofOne })
})

test('a patch that only served a chain is not kept, and the others end with their ttl', async () => {
  await using cluster = await startCluster(2)
  const [origin, receiver] = await clientsOf(cluster.nodes)
  const series = new Series(origin)
  const first = await series.next()
  await take(receiver, first)
  const [second, third] = [await series.next(), await series.next({ ttl: 500 })]
  const targetsOn = async (node: TestNode) => (await patchesOn(node)).map((path) => path.slice(-64))

  expect((await take(receiver, third)).fetchedBytes).toBeLessThan(2 * PATCH_SIZE)
  expect(await targetsOn(cluster.nodes[1])).toEqual([third.digest])

  await origin.tag(series.tag, first.ref)
  await soon(() => Promise.all(cluster.nodes.map(targetsOn))).toEqual([[second.digest], []])
})

test('a patch goes when its base is destroyed, also where the base is no longer held or the node was down', async () => {
  await using cluster = await startCluster(3)
  const [origin, ...receivers] = await clientsOf(cluster.nodes)
  const series = new Series(origin)
  const [first, second] = [await series.next(), await series.next()]
  for (const receiver of receivers) {
    for (const version of [first, second]) await take(receiver, version)
    await receiver.unpersist(first.ref)
  }
  const patches = () => Promise.all(cluster.nodes.map(patchesOn)).then((found) => found.flat())
  expect(await patches()).toHaveLength(3)

  await cluster.nodes[2].stop()
  await origin.destroy(first.ref)
  await cluster.nodes[2].start()

  await soon(patches).toEqual([])
})

test('a quota with room for the versions alone fails neither a publish nor a fetch', async () => {
  const env = { BCASTD_STORE_MAX_SIZE: String(2 * VERSION_SIZE + 33 * KIB) }
  await using cluster = await startCluster([{}, { env }])
  const [roomy, tight] = await clientsOf(cluster.nodes)
  const series = new Series(roomy)
  const [first, second] = [await series.next(), await series.next()]

  await contentOf(tight, first.ref)
  expect(await take(tight, second)).toMatchObject({ fetchedBytes: VERSION_SIZE })
  expect(await copyOf(tight, first.name)).toMatchObject({ held: true })
  for (const { ref } of [first, second]) await tight.unpersist(ref)

  const own = new Series(tight, 'own')
  await take(roomy, await own.next())
  expect(await take(roomy, await own.next())).toMatchObject({ fetchedBytes: VERSION_SIZE })
})

test('patches are evicted with their broadcasts, and give way to any broadcast that needs their room', async () => {
  const env = { BCASTD_STORE_MAX_SIZE: String(2 * VERSION_SIZE + 256 * KIB) }
  await using cluster = await startCluster([{}, { env }])
  const smallNode = cluster.nodes[1]
  const [origin, small] = await clientsOf(cluster.nodes)
  const series = new Series(origin)
  await contentOf(small, (await series.next()).ref)
  const before = await receivedBy(smallNode)

  for (let count = 0; count < 4; count++) {
    const { ref, bytes } = await series.next()
    expect(await contentOf(small, ref)).toBe(fingerprint(bytes))
  }
  expect((await receivedBy(smallNode)) - before).toBeLessThan(4 * PATCH_SIZE)
  expect((await patchesOn(smallNode)).length).toBeLessThanOrEqual(2)

  for (const { ref } of (await small.list()).filter(({ held }) => held)) await small.path(ref)
  await small.publish(sample(200 * KIB))
  expect(await patchesOn(smallNode)).toEqual([])
})
