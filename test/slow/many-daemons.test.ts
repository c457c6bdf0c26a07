import { readFile } from 'node:fs/promises'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { usageOf } from '../support/usage.ts'

test('64 daemons that start at once all join, and all fetch one broadcast', async ({ annotate }) => {
  await using cluster = await startCluster(0)
  const founder = await cluster.prepare()
  while (cluster.nodes.length < 64) await cluster.prepare({ bootstrap: [`/ip4/127.0.0.1/tcp/${founder.port}`] })
  const started = performance.now()
  await Promise.all(cluster.nodes.map((node) => node.start({ timeoutMs: 300_000 })))
  const joined = performance.now()

  const clients = await Promise.all(cluster.nodes.map((node) => node.client()))
  const bytes = sample(9 * MIB)
  const { name } = await clients[63].publish(bytes)
  const copies = await Promise.all(clients.map((client) => client.path(name)))
  const fetched = performance.now()
  for (const { path } of copies) expect(fingerprint(await readFile(path))).toBe(fingerprint(bytes))
  const ready = async () => (await clients[1].rollout(name)).filter(({ state }) => state === 'ready')
  await expect.poll(ready, { timeout: 60_000 }).toHaveLength(64)

  const usages = cluster.nodes.map(({ pid }) => usageOf(pid)!)
  const most = (field: 'peakMiB' | 'openFiles') => Math.max(...usages.map((usage) => usage[field]))
  const times = `joined in ${Math.round(joined - started)} ms, fetched in ${Math.round(fetched - joined)} ms`
  await annotate(`${times}, at most ${most('peakMiB')} MiB and ${most('openFiles')} open files`)
})
