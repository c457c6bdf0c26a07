import { existsSync } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { KIB, MIB } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import { fingerprint, readTree, sample, writeTree } from '../support/samples.ts'
import { clientsOf, contentOf } from './support.ts'

test('a model is released to a fleet, updated, rolled back and destroyed', async () => {
  const following = { config: '[[follow]]\ntag = "model"\nlink = "current"' }
  await using cluster = await startCluster([{}, {}, ...Array(6).fill(following)], {
    env: { BCASTD_PIECE_SIZE: '256KiB' },
  })
  const [firstPublisher, secondPublisher, ...followers] = cluster.nodes
  const [first, second] = await clientsOf([firstPublisher, secondPublisher])
  const links = followers.map(({ home }) => join(home, 'current'))
  const received = () => Promise.all(followers.map(async (node) => (await node.status()).receivedBytes))
  const receivedSince = async (before: number[]) => (await received()).map((bytes, index) => bytes - before[index])
  const allServe = async (source: string) => {
    await second.rollout('model', { wait: true })
    for (const link of links) expect(await readTree(link)).toEqual(await readTree(source))
  }
  const files = { 'config.json': '{}', 'base.bin': sample(3 * MIB, 'base') }
  const v1 = await writeTree(join(cluster.dir, 'v1/model'), { ...files, 'head.bin': sample(MIB, 1) })
  const v2 = await writeTree(join(cluster.dir, 'v2/model'), { ...files, 'head.bin': sample(MIB, 2) })

  await first.publish(v1, { tag: 'model', replicas: 2 })
  await firstPublisher.stop()
  await allServe(v1)

  const beforeUpdate = await received()
  const update = await second.publish(v2, { tag: 'model' })
  await allServe(v2)
  for (const bytes of await receivedSince(beforeUpdate)) expect(bytes).toBeGreaterThanOrEqual(MIB)
  // The last blocks are asked of two peers, so a little more than the changed file may arrive.
  for (const bytes of await receivedSince(beforeUpdate)) expect(bytes).toBeLessThan(2 * MIB)
  const copiesOfUpdate = await Promise.all(links.map((link) => realpath(link)))

  const beforeRollback = await received()
  await second.rollback('model')
  await allServe(v1)
  expect(await receivedSince(beforeRollback)).toEqual(followers.map(() => 0))

  await second.destroy(update.name)
  await expect.poll(() => copiesOfUpdate.filter((path) => existsSync(path))).toEqual([])
  await allServe(v1)
})

test('eight nodes publish at once, one with its clock a day ahead, and every name means its own bytes', async () => {
  const ahead = { env: { NODE_OPTIONS: `--import ${new URL('clock-ahead.js', import.meta.url).href}` } }
  await using cluster = await startCluster([{}, ahead, {}, {}, {}, {}, {}, {}])
  const clients = await clientsOf(cluster.nodes)
  const names = new Set<string>()
  for (let round = 0; round < 3; round++) {
    const publishes = clients.map(async (publisher, index) => {
      const bytes = sample(KIB, `${round} ${index}`)
      const { name } = await publisher.publish(bytes, { ttl: '1h' })
      names.add(name)
      expect(await Promise.all(clients.map((client) => contentOf(client, name)))).toEqual(
        clients.map(() => fingerprint(bytes)),
      )
    })
    await Promise.all(publishes)
  }
  expect(names.size).toBe(24)

  // The later move wins, though its clock says that it came first.
  const [earlier, later] = names
  await clients[1].tag('model', earlier)
  await clients[0].tag('model', later)
  const moves = await clients[1].history('model')
  expect(moves.map(({ name }) => name)).toEqual([later, earlier])
  expect(Date.parse(moves[1].movedAt)).toBeGreaterThan(Date.parse(moves[0].movedAt))
})

test('a new node joins and fetches after the origin and the bootstrap node have died', async () => {
  await using cluster = await startCluster(3)
  const [bootstrap, origin, holder] = cluster.nodes
  const bytes = sample(MIB)
  const { name } = await (await origin.client()).publish(bytes, { tag: 'model' })
  await contentOf(await holder.client(), name)
  await Promise.all([bootstrap.kill(), origin.kill()])

  const late = await (await cluster.add({ bootstrap: [holder] })).client()
  for (const ref of [name, 'model']) expect(await contentOf(late, ref)).toBe(fingerprint(bytes))
})
