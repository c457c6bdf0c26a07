import { expect, test } from 'vitest'
import { startCluster } from '../support/cluster.ts'
import { sample } from '../support/samples.ts'

test('a push fails for a frozen node that only others are connected to, unless it is no target or has gone', async () => {
  await using cluster = await startCluster(1)
  while (cluster.nodes.length < 28) await cluster.add()
  const pusher = await cluster.add({ config: 'zone = "east"' })
  const client = await pusher.client()
  const { name } = await client.publish(sample(100))
  // Once all hold it, no fetch makes new connections.
  await client.push(name)
  await pusher.restart({ env: { BCASTD_STALL_TIMEOUT: '5s' } })
  const connected = (await pusher.json<{ peerId: string }[]>('peers')).map(({ peerId }) => peerId)
  const distant = cluster.nodes.find((node) => node !== pusher && !connected.includes(node.peerId))!

  distant.freeze()
  expect(await pusher.run('push', name)).toMatchObject({ code: 1, stderr: expect.stringContaining(distant.peerId) })
  expect(await pusher.json('push', name, '--to', 'zone=east')).toMatchObject([{ peerId: pusher.peerId }])
  await distant.kill()
  await expect.poll(async () => (await pusher.run('push', name)).code).toBe(0)
})
