import { expect, test } from 'vitest'
import type { Cluster } from '../../src/client/cluster.ts'
import { KIB } from '../../src/content/limits.ts'
import { createNode } from '../../src/embedded.ts'
import { startCluster } from '../support/cluster.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { clientsOf, contentOf, copyOf } from './support.ts'

const isReplica = (clients: Cluster[], name: string) =>
  Promise.all(clients.map(async (client) => (await copyOf(client, name))?.pins.includes('replica') ?? false))

test('replicas spread over zones, one that fails is replaced, and the tag moves only if all exist', async () => {
  await using cluster = await startCluster([
    { env: { BCASTD_ZONE: 'a' } },
    { env: { BCASTD_ZONE: 'a' } },
    { env: { BCASTD_ZONE: 'b' } },
    { env: { BCASTD_ZONE: 'c', BCASTD_STORE_MAX_SIZE: '100KiB' } },
  ])
  const [origin, ...others] = await clientsOf(cluster.nodes)

  const small = await origin.publish(sample(KIB), { replicas: 2, tag: 'model' })
  expect(await isReplica(others, small.name)).toEqual([false, true, true])
  const large = await origin.publish(sample(200 * KIB), { replicas: 2 })
  expect(await isReplica(others, large.name)).toEqual([true, true, false])

  await expect(origin.publish(sample(200 * KIB, 1), { replicas: 3, tag: 'model' })).rejects.toThrow(
    /broadcast_\d+ is published, but only 2 of 3 replicas.*no space/,
  )
  expect(await origin.history('model')).toMatchObject([{ name: small.name }])
})

test('a temporary node leaves its broadcasts with replicas, which also count down their ttl', async () => {
  await using cluster = await startCluster(1)
  const visit = () => createNode({ temporary: true, bootstrap: cluster.nodes[0].address, secret: cluster.secret })
  const bytes = sample(100 * KIB)
  {
    await using visitor = await visit()
    await expect(visitor.publish(bytes, { replicas: 0 })).rejects.toMatchObject({ code: 'usage' })
    await visitor.publish(bytes, { tag: 'lasting' })
  }
  await cluster.add()
  await cluster.add()
  const clients = await clientsOf(cluster.nodes)
  expect(await contentOf(clients[2], 'lasting')).toBe(fingerprint(bytes))

  const visitor = await visit()
  const { name } = await visitor.publish(sample(KIB), { ttl: 1, tag: 'brief' }).finally(() => visitor.close())
  expect((await isReplica(clients, name)).filter(Boolean)).toHaveLength(2)
  await clients[0].tag('brief', 'lasting')
  for (const client of clients) await expect.poll(() => copyOf(client, name)).toBeUndefined()
})
