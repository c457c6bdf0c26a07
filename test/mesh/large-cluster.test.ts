import { createHash, randomBytes } from 'node:crypto'
import { peerIdFromString } from '@libp2p/peer-id'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { startMeshes, type Meshes } from '../support/meshes.ts'
import { collect, empty, hold, idsOf, patiently, signal } from './support.ts'

const SIZE = 32
let meshes: Meshes
const asked: string[] = []

beforeAll(async () => {
  meshes = await startMeshes(1, {
    prepare(mesh) {
      mesh.onRequest('echo', (body) => body)
      mesh.onSurvey('who', (_, origin) => {
        asked.push(mesh.id)
        return Buffer.from(origin)
      })
    },
  })
  await Promise.all(Array.from({ length: SIZE - 1 }, () => meshes.add()))
})

afterAll(() => meshes[Symbol.asyncDispose]())

/** By Kademlia's own measure, on whole hashes. */
function trulyClosest(key: Uint8Array, count: number): string[] {
  const place = (bytes: Uint8Array) => BigInt(`0x${createHash('sha256').update(bytes).digest('hex')}`)
  const distance = (id: string) => place(key) ^ place(peerIdFromString(id).toMultihash().bytes)
  return idsOf(meshes.nodes)
    .sort((a, b) => (distance(a) < distance(b) ? -1 : 1))
    .slice(0, count)
}

test('nodes that start at once on one address all join, without each dialling all others', async () => {
  const fewestPeers = () => Math.min(...meshes.nodes.map((node) => node.peers().length))
  await expect.poll(fewestPeers, patiently).toBeGreaterThan(0)
  expect(fewestPeers()).toBeLessThan(SIZE - 1)
})

test('all agree on the nodes closest to a key, and can reach them by id', async () => {
  for (const key of Array.from({ length: 8 }, () => randomBytes(8))) {
    const opinions = () => Promise.all(meshes.nodes.map((node) => node.closest(key, 5, signal)))
    await expect.poll(opinions, patiently).toEqual(Array(SIZE).fill(trulyClosest(key, 5)))
    const asker = meshes.nodes[SIZE - 1]
    for (const id of await asker.closest(key, 5, signal)) await asker.request(id, 'echo', empty, signal)
  }
})

test('a survey reaches every node once', async () => {
  const asker = meshes.nodes[SIZE - 2]
  const { answers, silent } = await asker.survey('who', empty, { signal, timeoutMs: 30_000 })
  expect([idsOf(answers), asked.sort(), silent]).toEqual([idsOf(meshes.nodes), idsOf(meshes.nodes), []])
  expect(new Set(answers.map(({ body }) => Buffer.from(body).toString()))).toEqual(new Set([asker.id]))
})

test('records land where Kademlia’s lookups find them', async () => {
  const holder = meshes.nodes[3]
  const ids = Array.from({ length: SIZE }, () => randomBytes(32).toString('hex'))
  hold(holder, ids)
  await expect.poll(() => holder.providers.backlog, patiently).toBe(0)
  const { addresses } = holder
  await meshes.stop(holder)
  for (const [index, node] of meshes.nodes.entries()) {
    if (node === holder) continue
    expect(await collect(node.providers.find(ids[index], signal))).toEqual([{ id: holder.id, addresses }])
  }
})
