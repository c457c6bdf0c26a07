import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import type { Cluster } from '../../src/client/cluster.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint } from '../support/samples.ts'
import { clientsOf, contentOf } from './support.ts'

const DAY_MS = 86_400_000

const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 30_000 })
const namesOn = async (client: Cluster) => (await client.list()).map(({ name }) => name)
const storedOn = async (node: TestNode) => (await node.status()).storeBytes

/** A tag holds its ttl back until `endTtl`, so that no test races with the clock. */
const publishHeld = (client: Cluster, text: string) => client.publish(Buffer.from(text), { ttl: 1, tag: 'held' })
const endTtl = (client: Cluster) => client.publish(Buffer.from('successor'), { tag: 'held' })

async function addFollower(cluster: TestCluster) {
  const link = join(cluster.dir, 'current')
  const node = await cluster.add({ config: `[[follow]]\ntag = "prod"\nlink = "${link}"` })
  return { node, served: () => readFile(link, 'utf8').catch(() => 'nothing') }
}

/** Restarts the node as if it had been running for that much longer. */
async function age(node: TestNode, ms: number): Promise<void> {
  await node.stop()
  const path = join(node.home, 'members.json')
  const roll = JSON.parse(await readFile(path, 'utf8'))
  await writeFile(path, JSON.stringify({ ...roll, clock: roll.clock + ms }))
  await node.start()
}

test("a ttl waits for a follower's current and previous version, and ends for the one before", async () => {
  await using cluster = await startCluster(1)
  const origin = await cluster.nodes[0].client()
  const { served } = await addFollower(cluster)
  const release = async (text: string) => {
    const { name } = await origin.publish(Buffer.from(text), { tag: 'prod', ttl: 1 })
    await eventually(served).toBe(text)
    return name
  }
  const [, second, third] = [await release('one'), await release('two'), await release('three')]
  await eventually(() => namesOn(origin)).toEqual([second, third])

  await origin.rollback('prod')
  await eventually(served).toBe('two')
})

test('a follower that was down finds its version whole, and can roll back to it', async () => {
  await using cluster = await startCluster(1)
  const origin = await cluster.nodes[0].client()
  const { node: follower, served } = await addFollower(cluster)
  const first = await origin.publish(Buffer.from('one'), { tag: 'prod', ttl: 1 })
  await eventually(served).toBe('one')
  await follower.stop()
  const second = await origin.publish(Buffer.from('two'), { tag: 'prod' })
  await eventually(() => namesOn(origin)).toEqual([second.name])

  await follower.start()
  await eventually(() => namesOn(origin)).toEqual([first.name, second.name])
  await origin.rollback('prod')
  await eventually(served).toBe('one')
})

test('a ttl that ends on a cut-off publisher leaves the only copy of what the others have tagged', async () => {
  await using cluster = await startCluster(3)
  const [publisher, ...others] = cluster.nodes
  const [origin, other] = await clientsOf(cluster.nodes)
  const { name } = await publishHeld(origin, 'candidate')
  await publisher.kill()
  await other.tag('prod', name)
  await Promise.all(others.map((node) => node.kill()))
  await publisher.start()
  const successor = await endTtl(origin)
  await eventually(() => namesOn(origin)).toEqual([successor.name])
  await expect(origin.tag('late', name)).rejects.toMatchObject({ code: 'destroyed' })

  await Promise.all(others.map((node) => node.start()))
  await eventually(() => namesOn(origin)).toEqual([name, successor.name])
  expect(await contentOf(other, 'prod')).toBe(fingerprint('candidate'))
})

test('the bytes go as soon as the last member that knew the name is back', async () => {
  await using cluster = await startCluster(3)
  const [publisher, away, retired] = cluster.nodes
  const origin = await publisher.client()
  await eventually(async () => (await publisher.status()).peers).toBe(2)
  await retired.stop()
  const { name } = await publishHeld(origin, 'brief')
  await away.kill()
  await endTtl(origin)
  await eventually(() => publisher.log()).toContain('its bytes stay')
  await expect(origin.info(name)).rejects.toMatchObject({ code: 'destroyed' })
  const stored = await storedOn(publisher)

  await away.start()
  await eventually(() => storedOn(publisher)).toBeLessThan(stored)
})

test('a ttl ends after a member has gone for good, and should it return all the same, its link holds', async () => {
  await using cluster = await startCluster(1)
  const [publisher] = cluster.nodes
  const origin = await publisher.client()
  const { node: follower, served } = await addFollower(cluster)
  const first = await origin.publish(Buffer.from('one'), { tag: 'prod', ttl: 1 })
  await eventually(served).toBe('one')
  await follower.stop()
  const second = await origin.publish(Buffer.alloc(1_000_000, 'two'), { tag: 'prod' })
  await age(publisher, DAY_MS)
  await eventually(() => publisher.log()).toContain('destroyed at the end of its ttl')

  await follower.restart({ env: { BCASTD_LIMIT_DOWNLOAD: '100kB/s' } })
  expect(await namesOn(await follower.client())).toEqual([first.name, second.name])
  expect(await served()).toBe('one')
})
