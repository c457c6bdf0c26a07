// Runs the real scheduler on simulated networks. Usage: npm run simulate [-- PATTERN [SEEDS]], for the cases that match.
import { GIB, MIB } from '../src/content/limits.ts'
import type { HostOptions } from '../test/simulator/host.ts'
import { World, type WorldOptions } from '../test/simulator/world.ts'

const mbit = (rate: number) => (rate * 1e6) / 8
const lan = { receivers: 16, bytes: 256 * MIB, bytesPerSecond: mbit(100) }
const thin = { receivers: 48, bytes: 64 * MIB, bytesPerSecond: mbit(10) }
const gigabit = { bytes: GIB, bytesPerSecond: mbit(1000) }
const large = { bytes: 3e9, bytesPerSecond: 300e6 }

const simulate =
  (options: Partial<WorldOptions>, prepare = (world: World): unknown => world.fetchAll()) =>
  (seed: number) => {
    const world = new World({ ...lan, ...options, seed })
    prepare(world)
    return world.run()
  }

const besideTwo = (slow: Partial<HostOptions>) => (seed: number) => {
  const world = new World({ ...lan, seed, special: (index) => (index > 14 ? slow : {}) })
  const result = world.fetchAll().run()
  return { ...result, last: result.timeOf(world.receivers.slice(0, 14)) }
}

/** The first hosts hold it already, and the rest fetch it. */
const amongHolders = (holders: number, latecomers: number, special?: WorldOptions['special']) =>
  simulate({ receivers: holders + latecomers - 1, special }, (world) => {
    for (const host of world.hosts.slice(0, holders)) host.held.addAll(world.blocks)
    for (const host of world.hosts.slice(holders)) world.fetchAt(50 * world.random(), host)
  })
const capped = () => ({ upBytesPerSecond: mbit(20) })
const slowOrigin = (index: number) => (index === 0 ? capped() : {})

const cases = {
  '16 receivers, 100 Mbit/s, 256 MiB': simulate({}),
  '16 receivers, 100 Mbit/s, 64 MiB': simulate({ bytes: 64 * MIB }),
  '48 receivers, 10 Mbit/s, 64 MiB': simulate(thin),
  'the same, starting within 3 s': simulate(thin, (world) => world.fetchAll(3000)),
  '4 receivers, 100 Mbit/s, 256 MiB, 20 ms round trip': simulate({ receivers: 4, delayMs: 10 }),
  '16 receivers, 1 Gbit/s, 1 GiB, 80 ms round trip': simulate({ ...gigabit, delayMs: 40 }),
  '1 receiver, 10 Gbit/s, 4 GiB': simulate({ receivers: 1, bytes: 4 * GIB, bytesPerSecond: mbit(10_000) }),
  'two zones of 8': simulate({ receivers: 15, special: (index) => ({ zone: `${index % 2}` }) }),
  'three zones of 66, 1 Gbit/s, 1 GiB': simulate({
    ...gigabit,
    receivers: 197,
    special: (index) => ({ zone: `${index % 3}` }),
  }),
  'the other 14, with 2 of 16 at a tenth of the rate': besideTwo({ bytesPerSecond: mbit(10) }),
  'the other 14, with 2 of 16 at half the rate': besideTwo({ bytesPerSecond: mbit(50) }),
  'the other 14, with 2 of 16 uplinks at a tenth of the rate': besideTwo({ upBytesPerSecond: mbit(10) }),
  'the other 14, with 2 of 16 killed half way': simulate({}, (world) => {
    for (const host of world.fetchAll().receivers.slice(14)) world.failAt(world.wireMs / 2, host, 'kill')
  }),
  'churn: 8 of 48 die or freeze on the way': simulate({ receivers: 48 }, (world) => {
    for (const [index, host] of world.fetchAll().receivers.slice(0, 8).entries())
      world.failAt(world.random() * world.wireMs, host, index % 2 ? 'kill' : 'freeze')
  }),
  'hiccups: each of 16 stands still for 50 to 300 ms every 5 s': simulate({}, (world) => world.fetchAll().hiccup(5000)),
  'processors that manage two thirds of the rate (1.5 is ideal)': simulate({ blockMs: 7.86 }),
  'arrivals spread over one wire time (2 is ideal)': simulate({}, (world) => world.fetchAll(world.wireMs)),
  'late: 1 among 16 holders, all uplinks at a fifth': amongHolders(16, 1, capped),
  'late: 4 among 16 holders, all uplinks at a fifth': amongHolders(16, 4, capped),
  'late: 16 beside 2 holders, the origin at a fifth': amongHolders(2, 16, slowOrigin),
  'late: 16 among 16 holders': amongHolders(16, 16),
  'small: 16 receivers, 100 Mbit/s, 2 MiB': simulate({ bytes: 2 * MIB }),
  'small: 64 receivers, 100 Mbit/s, 9 MiB': simulate({ receivers: 64, bytes: 9 * MIB }),
  'small: 200 receivers, 1 Gbit/s, 64 KiB': simulate({ ...gigabit, receivers: 200, bytes: MIB / 16 }),
  'small: 200 receivers, 1 Gbit/s, 2 MiB': simulate({ ...gigabit, receivers: 200, bytes: 2 * MIB }),
  'small: 1,000 receivers, 1 Gbit/s, 16 MiB': simulate({ ...gigabit, receivers: 1000, bytes: 16 * MIB, burst: 4 }),
  '200 receivers, 300 MB/s, 3 GB': simulate({ ...large, receivers: 200 }),
  'huge: 2,600 receivers, 300 MB/s, 3 GB': simulate({ ...large, receivers: 2600, burst: 16 }),
}

const [pattern = '^(?!huge)', seeds = '3'] = process.argv.slice(2)
console.log('| Case | Wire times | Worst | Origin | Crossed | Messages | Connections | Links | Lanes |')
for (const [name, runWith] of Object.entries(cases)) {
  if (!new RegExp(pattern).test(name)) continue
  const runs = Array.from({ length: Number(seeds) }, (_, index) => runWith(index + 1))
  const sorted = (figure: string) => runs.map((run) => run[figure] as number).sort((a, b) => a - b)
  const median = (figure: string) => sorted(figure)[runs.length >> 1]
  const copies = [median('last'), sorted('last').at(-1)!, median('originCopies'), median('crossedCopies')]
  const costs = ['messages', 'connections', 'links', 'lanes'].map(median)
  console.log(
    `| ${[name, ...copies.map((each) => each.toFixed(2)), ...costs.map((each) => each.toFixed(1))].join(' | ')} |`,
  )
}
