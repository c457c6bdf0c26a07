import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { RangeSet } from '../../src/base/range-set.ts'
import { BLOCK_SIZE, MIB } from '../../src/content/limits.ts'
import type { HostOptions } from '../simulator/host.ts'
import { World } from '../simulator/world.ts'

// Times here are virtual, so they are the same on every machine.
const rate = 12.5e6
const shapes = [
  ['chain', undefined],
  ['mesh', 2000],
] as const

describe.each([1, 2, 3])('with seed %i', (seed) => {
  describe.each(shapes)('in a %s', (_, clusterSize) => {
    const lan = { receivers: 16, bytes: 32 * MIB, bytesPerSecond: rate, clusterSize, seed }

    test('sixteen receivers take about the time of one copy, and the origin sends about one', () => {
      const { last, originCopies } = new World(lan).fetchAll().run()
      expect(last).toBeLessThan(1.2)
      expect(originCopies).toBeLessThan(1.15)
    })

    test('blocks arrive nearly in order, so that output can be written meanwhile', () => {
      const world = new World({ ...lan, bytes: 192 * MIB }).fetchAll()
      world.run(0.9 * world.wireMs)
      for (const { held } of world.receivers) expect(held.nextAbsent(0)).toBeGreaterThan(0.85 * held.size)
    })

    test('receivers that start a few seconds apart still share the work', () => {
      const world = new World({ ...lan, receivers: 38, bytes: 40 * MIB, bytesPerSecond: rate / 10 })
      expect(world.fetchAll(3000).run().last).toBeLessThan(1.25)
    })

    test('a lone receiver fills a long, fast link', () => {
      const world = new World({ ...lan, receivers: 1, bytes: 1024 * MIB, bytesPerSecond: 10 * rate, delayMs: 20 })
      expect(world.fetchAll().run().last).toBeLessThan(1.2)
    })

    test('a block crosses into a zone about once', () => {
      const world = new World({ ...lan, receivers: 15, special: (index) => ({ zone: `${index % 2}` }) })
      expect(world.fetchAll().run().crossedCopies).toBeLessThan(1.3)
    })

    test('a receiver that wants a part is sent nothing else', () => {
      const world = new World({ ...lan, receivers: 2 })
      const part = RangeSet.of(10, 60).add(300)
      world.fetchAt(0, world.receivers[0], part)
      world.fetchAt(0, world.receivers[1])
      expect(world.run().unfinished).toBe(0)
      expect(world.receivers[0].held.edges).toEqual(part.edges)
    })

    test('receivers that want different parts keep the origin busy', () => {
      const world = new World({ ...lan, receivers: 4 })
      for (const [index, host] of world.receivers.entries())
        world.fetchAt(index, host, RangeSet.of(index * 128, (index + 1) * 128))
      expect(world.run().last).toBeLessThan(1.2)
    })

    test('receivers finish from each other when no node holds it whole', () => {
      const world = new World({ ...lan, receivers: 4 })
      world.origin.held.deleteAll(world.blocks)
      for (const [index, host] of world.receivers.entries()) host.held.add(index * 128, (index + 1) * 128)
      expect(world.fetchAll().run().unfinished).toBe(0)
    })

    test('a range read passes a large fetch', () => {
      const world = new World({ ...lan, receivers: 4, bytes: 128 * MIB }).fetchAll()
      const readAt: number[] = []
      for (const [index, host] of world.receivers.entries()) {
        const blocks = RangeSet.of(1500 + 10 * index, 1502 + 10 * index)
        host.processor.after(2000, () => host.fetch(blocks, () => readAt.push(world.clock.now)))
      }
      world.run(3000)
      expect(readAt).toHaveLength(4)
    })
  })

  describe('a chain', () => {
    const lan = { receivers: 16, bytes: 256 * MIB, bytesPerSecond: rate, seed }

    test('costs each node about one lane and a few messages a second, even through hiccups', () => {
      const world = new World(lan).fetchAll(1000).hiccup(5000)
      const { last, originCopies, lanes, messages } = world.run()
      expect(last).toBeLessThan(1.25)
      expect(originCopies).toBeLessThan(1.05)
      expect(lanes).toBeLessThan(1.5)
      expect(messages / (world.wireMs / 1000)).toBeLessThan(4)
    })

    test('serves a node that wants only a late part, before the others get there', () => {
      const world = new World({ ...lan, receivers: 5 })
      const [reader, ...others] = world.receivers
      for (const host of others) world.fetchAt(0, host)
      world.fetchAt(1000, reader, RangeSet.of(3500, 3900))
      world.run(6000)
      // Its 25 MiB take 2.1 s on the wire.
      expect(reader.finishedAt).toBeLessThan(6000)
    })

    test("holds together below the links' rate", () => {
      const { last, lanes } = new World({ ...lan, blockMs: (1.5 * 1000 * BLOCK_SIZE) / rate }).fetchAll().run()
      expect(last).toBeLessThan(1.1 * 1.5)
      expect(lanes).toBeLessThan(1.5)
    })

    test.each<Partial<HostOptions>>([
      { bytesPerSecond: rate / 10 },
      { bytesPerSecond: rate / 2 },
      { upBytesPerSecond: rate / 10 },
    ])('loses little to two nodes with %o', (slow) => {
      const world = new World({ ...lan, special: (index) => (index > 14 ? slow : {}) })
      const { timeOf, unfinished } = world.fetchAll().run()
      expect(timeOf(world.receivers.slice(0, 14))).toBeLessThan(1.15)
      expect(unfinished).toBe(0)
    })

    test('gets past a slow head', () => {
      const world = new World({ ...lan, special: (index) => (index === 1 ? { bytesPerSecond: rate / 10 } : {}) })
      for (const [index, host] of world.receivers.entries()) world.fetchAt(10 * index, host)
      expect(world.run().timeOf(world.receivers.slice(1))).toBeLessThan(1.15)
    })

    test.each([
      [1, 1.1],
      [4, 1.6],
    ])('adds up the uplinks of slow holders for %i late nodes', (count, most) => {
      const world = new World({ ...lan, receivers: 15 + count, special: () => ({ upBytesPerSecond: rate / 5 }) })
      for (const host of world.hosts.slice(0, 16)) host.held.addAll(world.blocks)
      for (const host of world.hosts.slice(16)) world.fetchAt(0, host)
      expect(world.run().last).toBeLessThan(most)
    })

    test('does not stay with a slow origin while a fast holder idles', () => {
      const world = new World({ ...lan, special: (index) => (index === 0 ? { upBytesPerSecond: rate / 5 } : {}) })
      world.receivers[0].held.addAll(world.blocks)
      for (const host of world.receivers.slice(1)) world.fetchAt(0, host)
      expect(world.run().last).toBeLessThan(1.2)
    })

    test('serves a node that has most of it, long before the chain gets that far', () => {
      const world = new World({ ...lan, receivers: 3, bytes: 64 * MIB, bytesPerSecond: rate / 10 })
      const [resumed, ...others] = world.receivers
      resumed.held.add(0, 900)
      for (const host of others) world.fetchAt(0, host)
      world.fetchAt(100, resumed)
      expect(world.run().unfinished).toBe(0)
    })

    test('carries a few blocks too, so that the origin sends them once', () => {
      expect(new World({ ...lan, bytes: MIB }).fetchAll().run().originCopies).toBe(1)
    })

    test.each(['kill', 'freeze'] as const)('closes up when two nodes meet with %s', (how) => {
      const world = new World(lan).fetchAll()
      for (const host of world.receivers.slice(14)) world.failAt(world.wireMs / 2, host, how)
      expect(world.run().last).toBeLessThan(1.15)
    })
  })

  test('in a mesh, slow receivers hold up only themselves', () => {
    const special = (index: number) => (index > 14 ? { bytesPerSecond: rate / 10 } : {})
    const world = new World({ receivers: 16, bytes: 32 * MIB, bytesPerSecond: rate, clusterSize: 2000, seed, special })
    const { timeOf, unfinished } = world.fetchAll().run()
    expect(timeOf(world.receivers.slice(0, 14))).toBeLessThan(1.35)
    expect(unfinished).toBe(0)
  })
})

// Between these, a node's estimate may make it start a chain where the holder wants a mesh.
test.each([undefined, 200, 2000])(
  'under churn, slow links and lying peers, every honest survivor finishes with little waste (cluster of %s)',
  (clusterSize) => {
    const fate = fc.record({
      role: fc.constantFrom('honest', 'honest', 'honest', 'kill', 'freeze', 'lies'),
      startMs: fc.nat(1500),
      failMs: fc.nat(2000),
      slowness: fc.constantFrom(1, 1, 1, 8),
      zone: fc.constantFrom('a', 'a', 'b'),
    })
    const fates = fc.array(fate, { minLength: 1, maxLength: 24 })
    fc.assert(
      fc.property(fates, fc.nat(), fc.constantFrom(0.1, 15), (fates, seed, delayMs) => {
        const special = (index) => {
          const { role, slowness, zone } = index === 0 ? { role: 'honest', slowness: 1, zone: 'a' } : fates[index - 1]
          return { lies: role === 'lies', bytesPerSecond: rate / slowness, zone }
        }
        const receivers = fates.length
        const world = new World({
          bytes: 8 * MIB,
          bytesPerSecond: rate,
          receivers,
          clusterSize,
          seed,
          delayMs,
          special,
        })
        for (const [index, host] of world.receivers.entries()) {
          const { role, startMs, failMs } = fates[index]
          world.fetchAt(startMs, host)
          if (role === 'kill' || role === 'freeze') world.failAt(failMs, host, role)
        }
        // The default stall timeout.
        expect(world.run(30_000).unfinished).toBe(0)
        for (const { receivedBlocks } of world.receivers) expect(receivedBlocks).toBeLessThan(2 * world.blocks.size)
      }),
      { numRuns: 60 },
    )
  },
)
