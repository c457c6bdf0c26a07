import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { clientsOf, contentOf } from '../daemon/support.ts'
import { startCluster } from '../support/cluster.ts'
import { crashRepeatedly } from '../support/crashes.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { outputsOf, receivedBy, untilReceived } from '../support/transfers.ts'

test('a daemon that is killed at random moments keeps every promise that it made', () => crashRepeatedly(4))

test('a fetch outlasts a crash of its only source, and resumes after a crash of its own daemon', async () => {
  await using cluster = await startCluster([{}, { env: { BCASTD_LIMIT_DOWNLOAD: '2MiB/s' } }])
  const [originNode, receiverNode] = cluster.nodes
  const [origin, receiver] = await clientsOf(cluster.nodes)
  const bytes = sample(16 * MIB)
  const { name } = await origin.publish(bytes)
  const get = receiverNode.run('get', name)

  await untilReceived(receiverNode, MIB)
  await originNode.kill()
  await originNode.start()
  await untilReceived(receiverNode, (await receivedBy(receiverNode)) + 2 * MIB)
  const received = await receivedBy(receiverNode)
  // This is how much transfer a crash may lose.
  await sleep(2000)
  await receiverNode.kill()
  expect(await get).toMatchObject({ code: 3, stdout: '' })
  expect(await outputsOf(receiverNode)).toEqual([])

  await receiverNode.restart({ env: { BCASTD_LIMIT_DOWNLOAD: 'unlimited' } })
  expect(await contentOf(receiver, name)).toBe(fingerprint(bytes))
  expect(await receivedBy(receiverNode)).toBeLessThan(bytes.length - received + MIB / 2)
})
