import { cp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { clientsOf, contentOf } from '../daemon/support.ts'
import { startCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint } from '../support/samples.ts'
import { soon } from '../support/transfers.ts'

const statusOf = (node: TestNode) => soon(() => node.status())

test('a name that both sides of a partition gave out is ambiguous once they meet, and both stay reachable', async () => {
  await using cluster = await startCluster([{}, { bootstrap: [] }])
  const [eastNode, westNode] = cluster.nodes
  const [east, west] = await clientsOf(cluster.nodes)
  const [ofEast, ofWest] = [await east.publish(Buffer.from('east')), await west.publish(Buffer.from('west'))]
  expect(ofWest.name).toBe(ofEast.name)

  await westNode.restart({ env: { BCASTD_BOOTSTRAP: eastNode.address } })

  for (const client of [east, west]) {
    await soon(() => client.list()).toHaveLength(2)
    expect(await contentOf(client, ofEast.ref)).toBe(fingerprint('east'))
    expect(await contentOf(client, ofWest.digest)).toBe(fingerprint('west'))
  }
  const { code, stderr } = await eastNode.run('get', ofEast.name)
  expect(code).toBe(4)
  for (const { digest } of [ofEast, ofWest]) expect(stderr).toContain(digest.slice(0, 8))
  expect((await west.publish(Buffer.from('healed'))).name).toBe('broadcast_1')
})

test('after the whole cluster has died, nodes say what they wait for, and need no bootstrap node to rejoin', async () => {
  await using cluster = await startCluster(3)
  const [founderNode, firstNode, secondNode] = cluster.nodes
  const [founder, first, second] = await clientsOf(cluster.nodes)
  const { name } = await second.publish(Buffer.from('kept'))
  await statusOf(firstNode).toMatchObject({ peers: 2 })
  await Promise.all([firstNode.stop(), secondNode.kill(), founderNode.kill()])

  await secondNode.start({ ready: false })
  await statusOf(secondNode).toMatchObject({ ready: false, waitingFor: expect.stringContaining('cannot reach') })
  expect(secondNode.log()).toContain(`/tcp/${founderNode.port}`)
  expect(await contentOf(second, name)).toBe(fingerprint('kept'))

  await firstNode.start()
  expect(await contentOf(first, name)).toBe(fingerprint('kept'))

  await founderNode.start()
  for (const node of cluster.nodes) await statusOf(node).toMatchObject({ ready: true, peers: 2 })
  expect((await founder.publish(Buffer.from('next'))).name).toBe('broadcast_1')
})

test('a copied home is told that it is a duplicate, harms nobody, and joins after the cure', async () => {
  await using cluster = await startCluster(2)
  const originalNode = cluster.nodes[1]
  const [other, original] = await clientsOf(cluster.nodes)
  const { name } = await original.publish(Buffer.from('before'))
  const copyNode = await cluster.prepare()
  await originalNode.stop()
  await cp(originalNode.home, copyNode.home, { recursive: true })
  await originalNode.start()

  await copyNode.start({ ready: false })
  const identity = join(copyNode.home, 'identity.json')
  const waitingFor = expect.stringMatching(new RegExp(`duplicate identity.*delete ${identity}`))
  await statusOf(copyNode).toMatchObject({ ready: false, waitingFor })
  expect(await contentOf(other, (await original.publish(Buffer.from('after'))).name)).toBe(fingerprint('after'))

  await copyNode.stop()
  await rm(identity)
  await copyNode.start()
  expect(copyNode.peerId).not.toBe(originalNode.peerId)
  expect(await contentOf(await copyNode.client(), name)).toBe(fingerprint('before'))
})
