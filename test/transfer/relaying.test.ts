import { expect, test } from 'vitest'
import type { Cluster } from '../../src/client/cluster.ts'
import { MIB } from '../../src/content/limits.ts'
import { clientsOf, contentOf } from '../daemon/support.ts'
import { startCluster, untilConnected } from '../support/cluster.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { soon } from '../support/transfers.ts'

const bytes = sample(12 * MIB)
const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0)
const sentBy = async (clients: Cluster[]) =>
  sum(await Promise.all(clients.map(async (client) => (await client.status()).sentBytes)))

/** What has reached these nodes from other zones than `zone`. */
async function importedInto(zone: string, clients: Cluster[]): Promise<number> {
  const peers = (await Promise.all(clients.map((client) => client.peers()))).flat()
  return sum(peers.filter((peer) => peer.zone !== zone).map((peer) => peer.receivedBytes))
}

async function receiveOnAll(clients: Cluster[], name: string): Promise<void> {
  const contents = await Promise.all(clients.map((client) => contentOf(client, name)))
  expect(contents).toEqual(clients.map(() => fingerprint(bytes)))
}

test('receivers pass blocks on while they fetch, so the origin sends about one copy', async () => {
  await using cluster = await startCluster([{ env: { BCASTD_LIMIT_UPLOAD: '3MiB/s' } }, {}, {}, {}, {}])
  await untilConnected(cluster.nodes)
  const [origin, ...receivers] = await clientsOf(cluster.nodes)
  const { name } = await origin.publish(bytes)

  const relaysEarly = async () => {
    await soon(() => sentBy(receivers)).toBeGreaterThan(MIB)
    // No receiver can have finished yet.
    expect(await sentBy([origin])).toBeLessThan(bytes.length)
  }
  await Promise.all([receiveOnAll(receivers, name), relaysEarly()])

  expect((await sentBy([origin])) / bytes.length).toBeLessThan(1.5)
})

test('a zone takes in about one copy, and none once it has one', async () => {
  const [far, near] = [{ env: { BCASTD_ZONE: 'far' } }, { env: { BCASTD_ZONE: 'near' } }]
  await using cluster = await startCluster([far, far, far, near, near, near, near], {
    env: { BCASTD_LIMIT_UPLOAD: '8MiB/s' },
  })
  await untilConnected(cluster.nodes)
  const clients = await clientsOf(cluster.nodes)
  const [holders, receivers, latecomer] = [clients.slice(0, 3), clients.slice(3, 6), clients.slice(6)]
  const [{ name }] = await Promise.all(holders.map((holder) => holder.publish(bytes)))

  await receiveOnAll(receivers, name)
  await receiveOnAll(latecomer, name)

  expect((await importedInto('near', receivers)) / bytes.length).toBeLessThan(1.5)
  expect((await importedInto('near', latecomer)) / bytes.length).toBeLessThan(0.1)
})
