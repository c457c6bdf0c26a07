import { readdir, readFile, readlink } from 'node:fs/promises'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { clientsOf, contentOf } from '../daemon/support.ts'
import { freePort, startCluster, untilConnected } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { flipByte, SMALL_PIECES, storedAt, untilReceived } from '../support/transfers.ts'

const bytes = sample(12 * MIB + 17)
const right = fingerprint(bytes)
const threads = (count: number, env = {}) => ({ env: { BCASTD_THREADS: String(count), ...env } })

/** How many TCP ports its daemon listens on: one for the mesh, and one for each thread that takes lanes. */
async function portsOf({ pid }: TestNode): Promise<number> {
  const descriptors = await readdir(`/proc/${pid}/fd`)
  const open = await Promise.all(descriptors.map((fd) => readlink(`/proc/${pid}/fd/${fd}`).catch(() => '')))
  const sockets = (await readFile('/proc/net/tcp', 'utf8')).split('\n').map((line) => line.trim().split(/\s+/))
  return sockets.filter((fields) => fields[3] === '0A' && open.includes(`socket:[${fields[9]}]`)).length
}

test('nodes with different numbers of threads pass a broadcast on', async () => {
  await using cluster = await startCluster([threads(4), threads(1), threads(3), threads(2)], { env: SMALL_PIECES })
  await untilConnected(cluster.nodes)
  const [origin, ...receivers] = await clientsOf(cluster.nodes)
  expect(await portsOf(cluster.nodes[0])).toBe(2)
  const { name } = await origin.publish(bytes, { filename: 'sample.bin' })

  expect(await Promise.all(receivers.map((receiver) => contentOf(receiver, name)))).toEqual([right, right, right])

  expect(await portsOf(cluster.nodes[0])).toBe(2 + 4)
  expect(await portsOf(cluster.nodes[1])).toBe(2)
  for (const node of cluster.nodes) expect((await node.run('verify')).code).toBe(0)
})

test('with a fixed lane port, no thread opens another', async () => {
  const port = { BCASTD_LANE_PORT: String(await freePort()) }
  await using cluster = await startCluster([threads(4, port), threads(4)], { env: SMALL_PIECES })
  const [origin, receiver] = await clientsOf(cluster.nodes)
  const { name } = await origin.publish(bytes, { filename: 'sample.bin' })

  expect(await contentOf(receiver, name)).toBe(right)

  expect(await receiver.peers()).toMatchObject([{ carrier: 'lane' }])
  expect(await portsOf(cluster.nodes[0])).toBe(2)
})

test('a block that rots on one holder is refused by a worker, and taken from another', async () => {
  await using cluster = await startCluster(3, { env: { ...SMALL_PIECES, BCASTD_THREADS: '4' } })
  await untilConnected(cluster.nodes)
  const [origin, second, receiver] = await clientsOf(cluster.nodes)
  const broadcast = await origin.publish(bytes, { filename: 'sample.bin' })
  await contentOf(second, broadcast.name)
  await flipByte(storedAt(cluster.nodes[0], broadcast).file, 5 * MIB)
  await flipByte(storedAt(cluster.nodes[1], broadcast).file, 9 * MIB)

  expect(await contentOf(receiver, broadcast.name)).toBe(right)
})

test('a node that is stopped while its workers fetch exits cleanly, and resumes', async () => {
  await using cluster = await startCluster([threads(4, { BCASTD_LIMIT_UPLOAD: '4MiB/s' }), threads(4)])
  const [originNode, node] = cluster.nodes
  const [origin] = await clientsOf([originNode])
  const { name } = await origin.publish(bytes, { filename: 'sample.bin' })
  const interrupted = node.run('path', name)
  await untilReceived(node, 6 * MIB)

  await node.restart()

  expect((await interrupted).code).not.toBe(0)
  const [receiver] = await clientsOf([node])
  expect(await contentOf(receiver, name)).toBe(right)
  expect((await node.status()).receivedBytes).toBeLessThan(8 * MIB)
})
