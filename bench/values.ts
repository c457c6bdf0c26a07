import { deserialize, serialize } from 'node:v8'
import { startCluster } from '../test/support/cluster.ts'
import { sample } from '../test/support/samples.ts'
import { Laps, median, ms, show, time } from './support.ts'

export async function values() {
  await using cluster = await startCluster(2)
  const [writer, reader] = await Promise.all(cluster.nodes.map((node) => node.client({ cacheSize: 0 })))
  const carry = async (value: unknown) => reader.open((await writer.broadcast(value)).name).value()

  const times = []
  for (let count = 0; count < 1000; count++) times.push(await time(() => carry(sample(1024, count))))
  show('1 KiB from broadcast() to value(), median of 1,000', ms(median(times)))
  show('  of the first 100, and of the last', `${ms(median(times.slice(0, 100)))}, ${ms(median(times.slice(-100)))}`)
  const waiting = await Promise.all(cluster.nodes.map(async (node) => (await node.status()).unannounced))
  show('  provider records still waiting at the end', waiting.join(', '))

  const laps = new Laps()
  for (let run = 0; run < 7; run++) {
    const table = new Map(
      Array.from({ length: 1e6 }, (_, index) => [`user_${run}_${index}`, { tier: index % 4, score: index / 7 }]),
    )
    globalThis.gc?.()
    await laps.time('Map of a million entries: encode and decode alone', async () => deserialize(serialize(table)).size)
    globalThis.gc?.()
    await laps.time('Map of a million entries: broadcast() to value()', async () => (await carry(table)).size)
  }
  laps.show()
}
