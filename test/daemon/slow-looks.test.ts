// A node takes longer to look at its files than others wait for one answer.
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { Watch } from '../../src/daemon/fleet/watch.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { sample, writeTree } from '../support/samples.ts'
import { clientsOf } from './support.ts'

/** A disk on which finding each of the tree's 100 files takes 8 ms. */
const SLOW_DISK = `
  import fs from 'node:fs'
  import { syncBuiltinESMExports } from 'node:module'
  const { lstatSync } = fs
  fs.lstatSync = (path, options) => {
    if (String(path).includes('/shard-')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 8)
    return lstatSync(path, options)
  }
  syncBuiltinESMExports()`

async function publishOnSlowDisk(cluster: TestCluster, publisher: TestNode): Promise<string> {
  const shards = Array.from({ length: 100 }, (_, shard) => [`shard-${shard}`, sample(MIB / 32, shard)])
  const source = await writeTree(join(cluster.dir, 'model'), Object.fromEntries(shards))
  const { name } = await publisher.json('publish', source)
  await cluster.nodes[1].get(name)
  const preload = join(cluster.dir, 'slow-disk.mjs')
  await writeFile(preload, SLOW_DISK)
  await publisher.restart({ env: { NODE_OPTIONS: `--import=${pathToFileURL(preload).href}` } })
  await expect.poll(async () => (await cluster.nodes[1].status()).peers).toBe(1)
  return name
}

test('rollout waits for its result', async () => {
  await using cluster = await startCluster(2)
  const name = await publishOnSlowDisk(cluster, cluster.nodes[0])
  expect(await cluster.nodes[1].json('rollout', name)).toMatchObject([{ state: 'ready' }, { state: 'ready' }])
})

test.for([
  ['on another node', 1, []],
  ['everywhere, from that node', 0, ['--everywhere']],
] as const)('unpersist %s waits for its result', async ([, index, flags]) => {
  await using cluster = await startCluster(2)
  const name = await publishOnSlowDisk(cluster, cluster.nodes[0])
  await cluster.nodes[index].json('unpersist', name, ...flags)
  expect(await cluster.nodes[1].json('ls')).toMatchObject([{ name, held: false }])
})

test('eviction waits for its result', async () => {
  await using cluster = await startCluster([{}, { env: { BCASTD_STORE_MAX_SIZE: '5MiB' } }])
  const name = await publishOnSlowDisk(cluster, cluster.nodes[0])
  const [, reader] = await clientsOf(cluster.nodes)
  await reader.publish(sample(3 * MIB))
  expect(await reader.list()).toMatchObject([{ name, held: false }, { held: true }])
})

test('nodes that take turns at looking again are all ready', () => {
  const ready = { state: 'ready', heldBytes: 1, bytesPerSecond: 0, error: null } as const
  const checking = { ...ready, state: 'fetching', checking: true } as const
  const watch = new Watch(0)
  watch.record({ answers: new Map(Object.entries({ a: ready, b: checking })), silent: [] })
  expect([watch.awaitsChecks, ...watch.nodes.map(({ state }) => state)]).toEqual([true, 'ready', 'fetching'])
  watch.record({ answers: new Map(Object.entries({ a: checking, b: ready })), silent: [] })
  expect([watch.awaitsChecks, ...watch.nodes.map(({ state }) => state)]).toEqual([false, 'ready', 'ready'])
})
