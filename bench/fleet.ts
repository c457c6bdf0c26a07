import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { MIB } from '../src/content/limits.ts'
import { startCluster } from '../test/support/cluster.ts'
import { sample } from '../test/support/samples.ts'
import { announced, cpuMs, ms, peakMemory, show, time, writeLarge } from './support.ts'

export async function caps() {
  const rate = 20e6
  const size = 128 * MIB
  for (const [what, nodes] of Object.entries({
    upload: [{ env: { BCASTD_LIMIT_UPLOAD: '20MB/s' } }, {}],
    download: [{}, { env: { BCASTD_LIMIT_DOWNLOAD: '20MB/s' } }],
  })) {
    await using cluster = await startCluster(nodes)
    const [origin, receiver] = cluster.nodes
    const { name } = await origin.publish(sample(size))
    const client = await receiver.client()
    const measured = (1000 * size) / (await time(() => client.path(name)))
    show(`rate under limit.${what} = 20MB/s`, `${((100 * measured) / rate).toFixed(1)}% of the cap`)
  }
}

export async function zones() {
  const caps = { BCASTD_LIMIT_UPLOAD: '100Mbit', BCASTD_LIMIT_DOWNLOAD: '100Mbit' }
  await using cluster = await startCluster(
    Array.from({ length: 16 }, (_, index) => ({ env: { ...caps, BCASTD_ZONE: `zone-${index % 2}` } })),
  )
  const { name, size } = await cluster.nodes[0].publish(sample(64 * MIB))
  await cluster.nodes[0].json('push', name)
  let crossed = 0
  for (const [index, node] of cluster.nodes.entries()) {
    for (const peer of await node.json('peers')) if (peer.zone !== `zone-${index % 2}`) crossed += peer.sentBytes
  }
  show('copies that cross between two zones of 8', (crossed / size).toFixed(2))
}

export async function records() {
  await using cluster = await startCluster(17)
  const [origin, ...receivers] = cluster.nodes
  const { name, pieces } = await origin.json('publish', await writeLarge(join(cluster.dir, 'large.bin'), 1024))
  show(
    '1 GiB to 16 nodes on loopback',
    ms(await time(() => Promise.all(receivers.map((node) => node.json('path', name))))),
  )
  show('  then until every record has been placed', ms(await time(() => announced(cluster.nodes))))
  const client = await origin.client()
  const counts = []
  for (let piece = 0; piece < pieces; piece++) counts.push((await client.where(`${name}_piece${piece}`)).length)
  show('  fewest holders that the DHT lists for a piece', `${Math.min(...counts)} of 17`)
  show(
    '  highest peak memory',
    cluster.nodes
      .map(({ pid }) => peakMemory(pid))
      .toSorted()
      .at(-1),
  )
}

export async function idle() {
  await using cluster = await startCluster(8)
  const [node] = cluster.nodes
  const client = await node.client()
  for (let count = 0; count < 100; count++) await client.publish(sample(MIB, count), { filename: `${count}.bin` })
  await announced([node])
  const seconds = 30
  const before = cpuMs(node.pid)
  await sleep(seconds * 1000)
  show(
    'idle daemon with 100 broadcasts, among 8',
    `${((cpuMs(node.pid) - before) / seconds / 10).toFixed(2)}% of a core`,
  )
}
