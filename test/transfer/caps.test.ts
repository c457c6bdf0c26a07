import { expect, test } from 'vitest'
import { KIB, MIB } from '../../src/content/limits.ts'
import { call, clientsOf, contentOf } from '../daemon/support.ts'
import { startCluster, untilConnected } from '../support/cluster.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { receivedBy, untilReceived } from '../support/transfers.ts'

test.each([
  { carrier: 'lane', threads: 1 },
  { carrier: 'lane', threads: 4 },
  { carrier: 'stream', threads: 1 },
])('the upload cap holds for all peers together, on the $carrier, with threads = $threads', async (each) => {
  const { carrier, threads } = each
  const [cap, size] = [2 * MIB, 5 * MIB]
  const env = {
    BCASTD_LIMIT_UPLOAD: `${cap}B/s`,
    BCASTD_LANE_ENABLED: String(carrier === 'lane'),
    BCASTD_THREADS: String(threads),
  }
  await using cluster = await startCluster([{ env }, {}, {}])
  await untilConnected(cluster.nodes)
  const [origin, ...receivers] = await clientsOf(cluster.nodes)
  const contents = receivers.map((_, seed) => sample(size, seed))
  const broadcasts = await Promise.all(contents.map((bytes) => origin.publish(bytes)))

  const began = performance.now()
  const received = await Promise.all(receivers.map((receiver, index) => contentOf(receiver, broadcasts[index].name)))
  const seconds = (performance.now() - began) / 1000

  expect(received).toEqual(contents.map(fingerprint))
  expect(await origin.peers()).toMatchObject([{ carrier }, { carrier }])
  // A busy machine only adds time. The half second is for the first burst.
  expect(2 * size).toBeLessThan(cap * (seconds + 0.5))
})

test.each([
  ["the origin's uplink", { BCASTD_LIMIT_UPLOAD: '2MiB/s' }, {}],
  ["the reader's downlink", {}, { BCASTD_LIMIT_DOWNLOAD: '2MiB/s' }],
])('a range read passes a large fetch that fills %s', async (_, originEnv, readerEnv) => {
  await using cluster = await startCluster([{ env: originEnv }, { env: readerEnv }])
  const readerNode = cluster.nodes[1]
  const [origin, reader] = await clientsOf(cluster.nodes)
  const [large, other] = [sample(48 * MIB), sample(MIB, 'other')]
  const [ofLarge, ofOther] = [await origin.publish(large), await origin.publish(other)]
  reader.path(ofLarge.name).catch(() => {})
  await untilReceived(readerNode, MIB)

  for (const [{ name }, bytes] of [
    [ofLarge, large],
    [ofOther, other],
  ] as const) {
    const [start, end] = [bytes.length / 2 + 1, bytes.length / 2 + 100 * KIB]
    const headers = { range: `bytes=${start}-${end - 1}` }
    const response = await call(readerNode.socket, `GET /v1/broadcasts/${name}/content`, undefined, headers)

    expect(fingerprint(response.bytes)).toBe(fingerprint(bytes.subarray(start, end)))
    expect(await receivedBy(readerNode)).toBeLessThan(large.length / 4)
  }
})
