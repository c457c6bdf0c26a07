import { test, expect } from 'vitest'
import { KIB } from '../../src/content/limits.ts'
import { clientsOf, contentOf } from '../daemon/support.ts'
import { startCluster } from '../support/cluster.ts'
import { fingerprint, sample } from '../support/samples.ts'

test('fetches that wait their turn at the download cap are not taken for stalled', async () => {
  const env = { BCASTD_LIMIT_DOWNLOAD: '400KiB/s', BCASTD_STALL_TIMEOUT: '1s' }
  await using cluster = await startCluster([{}, { env }])
  const [origin, receiver] = await clientsOf(cluster.nodes)
  const contents = Array.from({ length: 8 }, (_, seed) => sample(512 * KIB, seed))
  const broadcasts = await Promise.all(contents.map((bytes) => origin.publish(bytes)))

  const received = await Promise.all(broadcasts.map(({ name }) => contentOf(receiver, name)))

  expect(received).toEqual(contents.map(fingerprint))
})
