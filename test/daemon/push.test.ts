import { expect, test } from 'vitest'
import type { NodeProgress } from '../../src/api/types.ts'
import { KIB } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import { sample } from '../support/samples.ts'
import { clientsOf } from './support.ts'

test('push reaches the labelled nodes or all, and rollout shows how each fared', async () => {
  await using cluster = await startCluster([
    {},
    { env: { BCASTD_LABELS: 'role=gpu', BCASTD_ZONE: 'a' } },
    { env: { BCASTD_LABELS: 'role=gpu', BCASTD_ZONE: 'b' } },
    { env: { BCASTD_STORE_MAX_SIZE: '100KiB' } },
  ])
  const [origin] = await clientsOf(cluster.nodes)
  const full = cluster.nodes[3]
  const states = (nodes: NodeProgress[]) =>
    cluster.nodes.map((node) => nodes.find(({ peerId }) => peerId === node.peerId)?.state ?? '-').join(' ')
  const { name } = await origin.publish(sample(300 * KIB))

  expect(states(await origin.push(name, { to: { role: 'gpu', zone: 'a' } }))).toBe('- ready - -')
  expect(states(await origin.rollout(name, { wait: true }))).toBe('ready ready absent absent')
  await expect(origin.push(name, { to: { role: 'tpu' } })).rejects.toThrow(/no node with "role=tpu"/)

  const namesTheFullNode = new RegExp(`${full.peerId}.*no space`)
  await expect(origin.push(name)).rejects.toThrow(namesTheFullNode)
  await expect(origin.rollout(name, { wait: true })).rejects.toThrow(namesTheFullNode)
  expect(states(await origin.push(name, { minReady: 0.75 }))).toMatch(/^ready ready ready/)

  await full.kill()
  expect(states(await origin.rollout(name))).toBe('ready ready ready silent')
  expect(states(await origin.push(name))).toBe('ready ready ready -')
})

test('a push fails for a node that dies part way', async () => {
  await using cluster = await startCluster([
    { env: { BCASTD_STALL_TIMEOUT: '1s' } },
    { env: { BCASTD_LIMIT_DOWNLOAD: '100kB/s' } },
  ])
  const [originNode, doomed] = cluster.nodes
  const origin = await originNode.client()
  const { name } = await origin.publish(sample(4000 * KIB))
  await expect(origin.push(name, { onProgress: () => void doomed.kill() })).rejects.toThrow(
    new RegExp(`1 of 2 nodes.*${doomed.peerId}.*does not answer`),
  )
})
