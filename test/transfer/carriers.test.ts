import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { clientsOf, contentOf } from '../daemon/support.ts'
import { freePort, startCluster, type TestCluster } from '../support/cluster.ts'
import { relayTo } from '../support/relay.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { receivedBy, soon, untilReceived } from '../support/transfers.ts'

/** Large enough for a lane to be asked for. */
const bytes = sample(6 * MIB)
const right = fingerprint(bytes)
const FRONT = '127.0.0.2'

test('the stream alone carries it if the lane is off or its port is taken, also with no cache', async () => {
  const port = await freePort()
  const lane = { BCASTD_LANE_PORT: String(port) }
  const off = { BCASTD_LANE_ENABLED: 'false' }
  await using cluster = await startCluster([{ env: lane }], { env: { BCASTD_STORE_CACHE_SIZE: '0' } })
  const [taken, disabled] = await Promise.all([cluster.add({ env: lane }), cluster.prepare({ env: off })])
  await disabled.start()
  expect(taken.log()).toMatch(/the direct lane is off.*EADDRINUSE/)

  const [withLane, withTaken, withOff] = await clientsOf(cluster.nodes)
  const { name } = await withTaken.publish(bytes)
  expect(await contentOf(withLane, name)).toBe(right)
  expect(await withLane.peers()).toMatchObject([{ carrier: 'stream' }, { carrier: 'stream' }])
  expect(await contentOf(withOff, name)).toBe(right)
  expect(await withOff.peers()).toMatchObject([{ carrier: 'stream' }, { carrier: 'stream' }])
})

/** An origin behind a front address, as behind a firewall, and a slow receiver that knows it only by that. */
async function behindFront(cluster: TestCluster, lanePort: number) {
  const originNode = await cluster.prepare({ env: { BCASTD_LANE_PORT: String(lanePort) } })
  const front = `/ip4/${FRONT}/tcp/${originNode.port}`
  const mesh = await relayTo(originNode.port, { host: FRONT, port: originNode.port })
  await originNode.restart({ env: { BCASTD_ANNOUNCE: front } })
  const env = { BCASTD_LIMIT_DOWNLOAD: '6MiB/s', BCASTD_STALL_TIMEOUT: '4s' }
  const receiverNode = await cluster.add({ bootstrap: [front], env })
  const [origin, receiver] = await clientsOf(cluster.nodes)
  const { name } = await origin.publish(bytes)
  const carrier = async () => (await receiver.peers())[0].carrier
  return { receiverNode, carrier, fetch: () => contentOf(receiver, name), [Symbol.dispose]: mesh[Symbol.dispose] }
}

test("the stream carries it if the lane's port is blocked", async () => {
  await using cluster = await startCluster(0)
  using pair = await behindFront(cluster, await freePort())

  expect(await pair.fetch()).toBe(right)

  expect(await pair.carrier()).toBe('stream')
  expect(pair.receiverNode.log()).toContain('no direct lane')
})

test.each([
  ['breaks', 'cut'],
  ['goes silent', 'stall'],
] as const)("the stream takes over if the lane's socket %s part way", async (_, fault) => {
  const port = await freePort()
  using lane = await relayTo(port, { host: FRONT, port })
  await using cluster = await startCluster(0)
  using pair = await behindFront(cluster, port)
  const content = pair.fetch()
  await soon(pair.carrier).toBe('lane')
  await untilReceived(pair.receiverNode, MIB)

  lane[fault]()

  expect(await content).toBe(right)
  expect(await pair.carrier()).toBe('stream')
  expect(await receivedBy(pair.receiverNode)).toBeLessThan(bytes.length + MIB)
})
