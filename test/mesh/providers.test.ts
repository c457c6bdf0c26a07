import { randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import { RecordQueue } from '../../src/mesh/dht/record-queue.ts'
import type { Mesh } from '../../src/mesh/mesh.ts'
import { startMeshes } from '../support/meshes.ts'
import { collect, hold, idsOf, patiently, signal } from './support.ts'

const newIds = (count: number) => Array.from({ length: count }, () => randomBytes(32).toString('hex'))
const holders = async (mesh: Mesh, id: string) => idsOf(await collect(mesh.providers.find(id, signal)))
const announced = (mesh: Mesh) => expect.poll(() => mesh.providers.backlog, patiently).toBe(0)

test('every node finds every holder, though there are more than k', async () => {
  await using meshes = await startMeshes(8)
  const ids = newIds(257)
  for (const node of meshes.nodes) hold(node, ids)
  await Promise.all(meshes.nodes.map(announced))

  const visitor = await meshes.add({ temporary: true })
  await expect.poll(() => holders(visitor, ids[256]), patiently).toHaveLength(8)
  for (const node of meshes.nodes.slice(0, 8)) expect(await holders(node, ids[0])).toHaveLength(8)
  expect(await holders(visitor, newIds(1)[0])).toEqual([])
})

test('lookups all succeed though there are more at once than Kademlia’s 32', async () => {
  await using meshes = await startMeshes(1)
  const [origin] = meshes.nodes
  const ids = newIds(100)
  hold(origin, ids)
  const visitor = await meshes.add({ temporary: true })
  await expect.poll(() => holders(visitor, ids[0]), patiently).toEqual([origin.id])
  expect(await Promise.all(ids.map((id) => holders(visitor, id)))).toEqual(ids.map(() => [origin.id]))
})

test('what a lone node holds is announced when it meets a peer, and outlives it', async () => {
  await using meshes = await startMeshes(1)
  const [origin] = meshes.nodes
  const [id] = newIds(1)
  hold(origin, [id])
  expect(await holders(origin, id)).toEqual([origin.id])

  const peer = await meshes.add()
  await announced(origin)
  const { addresses } = origin
  await meshes.stop(origin)
  expect(await collect(peer.providers.find(id, signal))).toEqual([{ id: origin.id, addresses }])
})

test('records are renewed while their piece is held, and lapse once it is not', async () => {
  await using meshes = await startMeshes(2, { recordLifetimeMs: 1500 })
  const [origin, peer] = meshes.nodes
  const [kept, dropped] = newIds(2)
  const held = hold(origin, [kept, dropped])
  await announced(origin)
  held.delete(dropped)
  expect(await holders(peer, dropped)).toEqual([origin.id])

  await expect.poll(() => holders(peer, dropped), patiently).toEqual([])
  await meshes.stop(origin)
  expect(await holders(peer, kept)).toEqual([origin.id])
})

test('piece records give way to transfers, and manifests do not', async () => {
  await using meshes = await startMeshes(2)
  const [origin, peer] = meshes.nodes
  const [piece, manifest] = newIds(2)
  let busy = true
  origin.providers.yieldTo(() => busy)
  origin.providers.announce([piece])
  origin.providers.announce([manifest], { first: true })
  await expect.poll(() => holders(peer, manifest), patiently).toEqual([origin.id])
  expect(await holders(peer, piece)).toEqual([])

  busy = false
  await expect.poll(() => holders(peer, piece), patiently).toEqual([origin.id])
})

test('the queue stays bounded, yet sends all that is held even if sending fails', async () => {
  const ids = Array.from({ length: 50_000 }, (_, index) => String(index))
  const queue = new RecordQueue()
  queue.source(
    async function* () {
      yield* ids.slice(1)
    },
    (id) => id !== ids[0],
  )
  queue.add(ids, false)
  expect(queue.size).toBeLessThan(20_000)

  await expect(queue.sendBatch({ firstOnly: false }, () => Promise.reject(new Error('down')))).rejects.toThrow('down')
  const sent = new Set<string>()
  while (queue.size > 0)
    await queue.sendBatch({ firstOnly: false }, async (batch) => batch.forEach((id) => sent.add(id)))
  expect([sent.size, sent.has(ids[0])]).toEqual([ids.length - 1, false])
})
