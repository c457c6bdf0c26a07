import { expect, test } from 'vitest'
import { clientsOf, contentOf } from '../daemon/support.ts'
import { startCluster } from '../support/cluster.ts'
import { Network } from '../support/network.ts'
import { fingerprint } from '../support/samples.ts'

const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 120_000, interval: 250 })

test.each([
  { lasting: 'so briefly that connections survive', peersLeft: 3 },
  { lasting: 'until the sides give each other up', peersLeft: 1 },
])('a network that is cut $lasting heals unaided, and loses nothing', async ({ peersLeft }) => {
  using network = await Network.create()
  await using cluster = await startCluster(0)
  const nodes = await network.startNodes(cluster, 4)
  const clients = await clientsOf(nodes)
  const [east, , west] = clients
  const peerCounts = () => Promise.all(nodes.map(async (node) => (await node.status()).peers))
  const doomed = await west.publish(Buffer.from('doomed'))
  await eventually(peerCounts).toEqual([3, 3, 3, 3])
  for (const client of clients) await client.info(doomed.name)

  network.divide([0, 0, 1, 1])
  const [ofEast, ofWest] = await Promise.all([
    east.publish(Buffer.from('east'), { tag: 'model' }),
    west.publish(Buffer.from('west'), { tag: 'model' }),
    east.destroy(doomed.name),
  ])
  expect(ofWest.name).not.toBe(ofEast.name)
  await eventually(peerCounts).toEqual(Array(4).fill(peersLeft))

  network.divide([0, 0, 0, 0])
  for (const client of clients) {
    const refs = async () => (await client.list()).map(({ ref }) => ref).sort()
    await eventually(refs).toEqual([ofEast.ref, ofWest.ref].sort())
    await eventually(() => client.history('model')).toHaveLength(2)
  }
  for (const client of clients) {
    expect(await contentOf(client, ofEast.name)).toBe(fingerprint('east'))
    expect(await contentOf(client, ofWest.digest)).toBe(fingerprint('west'))
  }
  expect(new Set(await Promise.all(clients.map((client) => contentOf(client, 'model')))).size).toBe(1)
  await eventually(peerCounts).toEqual([3, 3, 3, 3])
  // A claim that was under way at the cut leaves a gap.
  expect((await west.publish(Buffer.from('healed'))).name).toMatch(/^broadcast_[12]$/)
})
