// Runs the real scheduler on simulated networks. Usage: npm run simulate [-- WORD], to run the cases that contain WORD.
import { GIB, MIB } from '../src/content/limits.ts'
import { World } from '../test/simulator/world.ts'

const mbit = (rate: number) => (rate * 1e6) / 8
const lan = { receivers: 16, bytes: 256 * MIB, bytesPerSecond: mbit(100) }
const allAtOnce = (options) => (seed: number) => new World({ ...lan, ...options, seed }).fetchAll().run()

const cases = {
  '16 receivers, 100 Mbit/s, 256 MiB': allAtOnce({}),
  '16 receivers, 100 Mbit/s, 64 MiB': allAtOnce({ bytes: 64 * MIB }),
  '48 receivers, 10 Mbit/s, 64 MiB': allAtOnce({ receivers: 48, bytes: 64 * MIB, bytesPerSecond: mbit(10) }),
  'the same, starting within 3 s': (seed) =>
    new World({ receivers: 48, bytes: 64 * MIB, bytesPerSecond: mbit(10), seed }).fetchAll(3000).run(),
  '4 receivers, 100 Mbit/s, 256 MiB, 20 ms round trip': allAtOnce({ receivers: 4, delayMs: 10 }),
  '16 receivers, 1 Gbit/s, 1 GiB, 80 ms round trip': allAtOnce({ bytes: GIB, bytesPerSecond: mbit(1000), delayMs: 40 }),
  '1 receiver, 10 Gbit/s, 4 GiB': allAtOnce({ receivers: 1, bytes: 4 * GIB, bytesPerSecond: mbit(10_000) }),
  'two zones of 8': allAtOnce({ receivers: 15, special: (index) => ({ zone: `${index % 2}` }) }),
  'three zones of 66, 1 Gbit/s, 1 GiB': allAtOnce({
    receivers: 197,
    bytes: GIB,
    bytesPerSecond: mbit(1000),
    special: (index) => ({ zone: `${index % 3}` }),
  }),
  'the other 14, with 2 of 16 at a tenth of the rate': (seed) => {
    const world = new World({ ...lan, seed, special: (index) => (index > 14 ? { bytesPerSecond: mbit(10) } : {}) })
    const result = world.fetchAll().run()
    return { ...result, last: result.timeOf(world.receivers.slice(0, 14)) }
  },
  'churn: 8 of 48 die or freeze on the way': (seed) => {
    const world = new World({ ...lan, receivers: 48, seed }).fetchAll()
    for (const [index, host] of world.receivers.slice(0, 8).entries())
      world.failAt(world.random() * world.wireMs, host, index % 2 ? 'kill' : 'freeze')
    return world.run()
  },
  'arrivals spread over one wire time (2 is ideal)': (seed) => {
    const world = new World({ ...lan, seed })
    return world.fetchAll(world.wireMs).run()
  },
  '200 receivers, 300 MB/s, 3 GB': allAtOnce({ receivers: 200, bytes: 3e9, bytesPerSecond: 300e6 }),
  'huge: 2,600 receivers, 300 MB/s, 3 GB': allAtOnce({ receivers: 2600, bytes: 3e9, bytesPerSecond: 300e6 }),
}

const median = (values: number[]) => values.sort((a, b) => a - b)[values.length >> 1].toFixed(2)
const word = process.argv[2]
for (const [name, simulate] of Object.entries(cases)) {
  if (word === undefined ? name.startsWith('huge') : !name.includes(word)) continue
  const runs = [1, 2, 3].map(simulate)
  const of = (figure: string) => median(runs.map((run) => run[figure]))
  const crossed = runs[0].crossedCopies > 0 ? `, ${of('crossedCopies')} copies crossed` : ''
  console.log(`${name}: ${of('last')} × wire time, origin sent ${of('originCopies')} copies${crossed}`)
}
