import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { KIB, MIB } from '../../src/content/limits.ts'
import type { Environment } from '../../src/settings/paths.ts'
import { startCluster } from '../support/cluster.ts'
import { sample } from '../support/samples.ts'
import { copyOf } from './support.ts'

async function startFollower(env: Environment) {
  const cluster = await startCluster(1)
  const origin = await cluster.nodes[0].client()
  const journal = join(cluster.dir, 'journal')
  const follow = [{ tag: 'model', exec: `echo $BCASTD_FOLLOW_NAME >> ${journal}` }]
  const follower = await (await cluster.add({ env: { ...env, BCASTD_FOLLOW: JSON.stringify(follow) } })).client()
  let versions = 0
  return {
    cluster,
    origin,
    release: async (size: number, by = origin) => (await by.publish(sample(size, versions++), { tag: 'model' })).name,
    begins: (name: string) => expect.poll(async () => (await copyOf(follower, name))?.heldBytes).toBeGreaterThan(0),
    loads: (...names: string[]) => expect.poll(() => readFile(journal, 'utf8')).toBe(`${names.join('\n')}\n`),
    pinned: async () => (await follower.list()).flatMap(({ name, pins }) => (pins.includes('follow') ? name : [])),
    [Symbol.asyncDispose]: () => cluster[Symbol.asyncDispose](),
  }
}

test('a follower that is slower than the publisher finishes one version, and then skips to the newest', async () => {
  await using fleet = await startFollower({ BCASTD_LIMIT_DOWNLOAD: '1MB/s' })
  const first = await fleet.release(4 * MIB)
  await fleet.begins(first)
  await fleet.release(4 * MIB)
  const newest = await fleet.release(4 * MIB)
  await fleet.loads(first, newest)
})

test('a ttl that ends as the tag moves on does not take the version that a follower is finishing', async () => {
  await using fleet = await startFollower({ BCASTD_LIMIT_DOWNLOAD: '1MB/s' })
  const first = await fleet.origin.publish(sample(4 * MIB, 'brief'), { tag: 'model', ttl: 1 })
  await fleet.begins(first.name)
  await fleet.loads(first.name, await fleet.release(4 * MIB))
})

test('a rollback does not wait for the fetch that is under way, even if its version has to be fetched too', async () => {
  await using fleet = await startFollower({ BCASTD_LIMIT_DOWNLOAD: '1MB/s' })
  const overtaken = await fleet.release(3 * MIB)
  await fleet.begins(overtaken)
  const wanted = await fleet.release(3 * MIB)
  await fleet.release(3 * MIB)
  await fleet.origin.rollback('model')
  await fleet.loads(wanted)
})

test('a version whose only holder has died does not hold up the next', async () => {
  await using fleet = await startFollower({ BCASTD_LIMIT_DOWNLOAD: '1MB/s', BCASTD_STALL_TIMEOUT: '10m' })
  const doomed = await fleet.cluster.add()
  await fleet.begins(await fleet.release(3 * MIB, await doomed.client()))
  await doomed.kill()
  await fleet.loads(await fleet.release(3 * MIB))
})

test('the previous version stays pinned while the next is fetched', async () => {
  await using fleet = await startFollower({ BCASTD_LIMIT_DOWNLOAD: '100kB/s' })
  const previous = await fleet.release(KIB)
  await fleet.loads(previous)
  const current = await fleet.release(KIB)
  await fleet.loads(previous, current)
  await fleet.begins(await fleet.release(16 * MIB))
  expect(await fleet.pinned()).toEqual([previous, current])
})

test('a store with room for two versions is enough', async () => {
  await using fleet = await startFollower({ BCASTD_STORE_MAX_SIZE: '2.5MiB' })
  const names: string[] = []
  while (names.length < 4) {
    names.push(await fleet.release(MIB))
    await fleet.loads(...names)
  }
  expect(await fleet.pinned()).toEqual(names.slice(2))
})
