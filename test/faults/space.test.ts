import { existsSync } from 'node:fs'
import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { expect, test } from 'vitest'
import { KIB, MIB } from '../../src/content/limits.ts'
import { clientsOf, contentOf, copyOf } from '../daemon/support.ts'
import { startCluster } from '../support/cluster.ts'
import { fingerprint, sample, writeTree } from '../support/samples.ts'
import { outputsOf, receivedBy, SMALL_PIECES, soon } from '../support/transfers.ts'

test('over the quota, publish and get are refused up front with figures, and work once there is room', async () => {
  await using cluster = await startCluster([{}, { env: { BCASTD_STORE_MAX_SIZE: '3MiB' } }])
  const [originNode, smallNode] = cluster.nodes
  const [origin, small] = await clientsOf(cluster.nodes)
  const bytes = sample(2 * MIB)
  const source = join(originNode.dir, 'source.bin')
  await writeFile(source, bytes)
  const { name } = await origin.publish(source)
  const ballast = await small.publish(sample(2 * MIB, 'ballast'))

  const refusal = {
    code: 6,
    stdout: '',
    stderr: expect.stringMatching(/quota of 3 MiB: 2(\.02)? MiB needed, .*B free/),
  }
  expect(await smallNode.run('get', name)).toMatchObject(refusal)
  expect(await smallNode.run('publish', source)).toMatchObject(refusal)
  const ofUnknownLength = Readable.from([sample(MIB, 1), sample(MIB, 2)])
  await expect(small.publish(ofUnknownLength)).rejects.toMatchObject({ code: 'no-space' })
  expect(await receivedBy(smallNode)).toBeLessThan(KIB)
  expect(await outputsOf(smallNode)).toEqual([])
  expect(await small.list()).toHaveLength(2)

  await small.destroy(ballast.name)
  expect(await contentOf(small, name)).toBe(fingerprint(bytes))
  expect((await small.publish(sample(2 * MIB, 'new'))).name).toBe('broadcast_2')
})

test('constant eviction takes nothing that is pinned or being read', async () => {
  const env = { BCASTD_STORE_MAX_SIZE: '7MiB' }
  await using cluster = await startCluster([{}, { env }], { env: SMALL_PIECES })
  const smallNode = cluster.nodes[1]
  const [origin, small] = await clientsOf(cluster.nodes)
  // They share a half, so that pieces are reused from copies that are about to go.
  const contents = Array.from({ length: 10 }, (_, seed) => Buffer.concat([sample(MIB / 2), sample(MIB / 2, seed + 1)]))
  const names: string[] = []
  for (const bytes of contents) names.push((await origin.publish(bytes)).name)
  const { path } = await small.path(names[0])
  const reader = small.read(names[1])[Symbol.asyncIterator]()
  const chunks = [(await reader.next()).value]

  const fetchInTurn = async (indexes: number[]) => {
    for (const index of [...indexes, ...indexes, ...indexes]) {
      expect(await contentOf(small, names[index])).toBe(fingerprint(contents[index]))
    }
  }
  const publishInTurn = async () => {
    for (let seed = 0; seed < 8; seed++) {
      const bytes = sample(MIB / 2, `own ${seed}`)
      const { name } = await small.publish(bytes)
      expect(await contentOf(origin, name)).toBe(fingerprint(bytes))
      expect((await smallNode.status()).storeBytes).toBeLessThanOrEqual(7 * MIB)
      await small.destroy(name)
    }
  }
  await Promise.all([fetchInTurn([2, 3, 4, 5]), fetchInTurn([6, 7, 8, 9]), publishInTurn()])

  await soon(() => smallNode.log().split('evicted a copy').length).toBeGreaterThan(8)
  expect(await copyOf(small, names[1])).toMatchObject({ held: true })
  for (let next = await reader.next(); !next.done; next = await reader.next()) chunks.push(next.value)
  expect(fingerprint(Buffer.concat(chunks))).toBe(fingerprint(contents[1]))
  expect(fingerprint(await readFile(path))).toBe(fingerprint(contents[0]))
  expect(smallNode.log()).not.toMatch(/dropped a peer|damage/)
})

test('tiny files count for the disk blocks that they take, and selections count until they are unpersisted', async () => {
  await using cluster = await startCluster([{ env: { BCASTD_STORE_MAX_SIZE: '2MiB' } }])
  const [node] = cluster.nodes
  const client = await node.client()
  const tiny = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`deep/${n}/f`, 'x']))
  const tooMany = await writeTree(join(node.dir, 'many'), tiny(300))
  await expect(client.publish(tooMany)).rejects.toMatchObject({ code: 'no-space' })

  const { name } = await client.publish(await writeTree(join(node.dir, 'few'), { ...tiny(150), a: '', b: '', c: '' }))
  const { storeBytes } = await node.status()
  expect(storeBytes).toBeGreaterThan(300 * 4 * KIB)

  const { path } = await client.path(name, { only: ['deep', 'a'] })
  await expect(client.path(name, { only: ['deep', 'b'] })).rejects.toMatchObject({ code: 'no-space' })
  await node.restart()
  expect((await node.status()).storeBytes).toBeGreaterThan(storeBytes + 150 * 4 * KIB)

  await client.unpersist(name)
  expect([existsSync(path), (await node.status()).storeBytes]).toEqual([false, storeBytes])
})

test('path through a tag pins the last two versions that it handed out, and a pin by name lasts', async () => {
  await using cluster = await startCluster([{}, { env: { BCASTD_STORE_MAX_SIZE: '1MiB' } }])
  const [origin, reader] = await clientsOf(cluster.nodes)
  const pinned = async () => (await reader.list()).flatMap(({ name, pins }) => (pins.includes('path') ? name : []))
  const publish = async (size: number, seed: number) => (await origin.publish(sample(size, seed), { tag: 'prod' })).name
  const names = [await publish(300 * KIB, 0)]
  await reader.path(names[0])

  for (let version = 1; version < 6; version++) {
    names.push(await publish(300 * KIB, version))
    await reader.path('prod')
    await reader.path('prod')
    if (version === 3) await cluster.nodes[1].restart()
  }
  expect(await pinned()).toEqual([names[0], names[4], names[5]])

  await publish(2 * MIB, 6)
  await expect(reader.path('prod')).rejects.toMatchObject({ code: 'no-space' })
  expect(await pinned()).toEqual([names[0], names[4], names[5]])
  await reader.unpersist(names[5])
  expect(await pinned()).toEqual([names[0], names[4]])
})
