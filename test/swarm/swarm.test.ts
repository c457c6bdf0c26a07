import fc from 'fast-check'
import { expect, test } from 'vitest'
import { RangeSet } from '../../src/base/range-set.ts'
import { MIB } from '../../src/content/limits.ts'
import { World } from '../simulator/world.ts'

// Times here are virtual, so they are the same on every machine.
const lan = { receivers: 16, bytes: 32 * MIB, bytesPerSecond: 12.5e6 }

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
  const world = new World({ receivers: 38, bytes: 40 * MIB, bytesPerSecond: 1.25e6 })
  expect(world.fetchAll(3000).run().last).toBeLessThan(1.25)
})

test('a lone receiver fills a long, fast link', () => {
  const world = new World({ receivers: 1, bytes: 1024 * MIB, bytesPerSecond: 125e6, delayMs: 20 })
  expect(world.fetchAll().run().last).toBeLessThan(1.2)
})

test('slow receivers hold up only themselves', () => {
  const world = new World({ ...lan, special: (index) => (index > 14 ? { bytesPerSecond: 1.25e6 } : {}) })
  const { timeOf, unfinished } = world.fetchAll().run()
  expect(timeOf(world.receivers.slice(0, 14))).toBeLessThan(1.35)
  expect(unfinished).toBe(0)
})

test('a block crosses into a zone about once', () => {
  const world = new World({ ...lan, receivers: 15, special: (index) => ({ zone: `${index % 2}` }) })
  expect(world.fetchAll().run().crossedCopies).toBeLessThan(1.3)
})

test('a receiver that wants a part is sent nothing else', () => {
  const world = new World({ ...lan, receivers: 2 })
  const part = new RangeSet([
    [10, 60],
    [300, 301],
  ])
  world.fetchAt(0, world.receivers[0], part)
  world.fetchAt(0, world.receivers[1])
  world.run()
  expect(world.receivers[0].held.edges).toEqual(part.edges)
})

test('receivers finish from each other when no node holds it whole', () => {
  const world = new World({ ...lan, receivers: 4 })
  world.origin.held.deleteAll(world.blocks)
  for (const [index, host] of world.receivers.entries()) host.held.add(index * 128, (index + 1) * 128)
  expect(world.fetchAll().run().unfinished).toBe(0)
})

test('under churn, slow links and lying peers, every honest survivor finishes with little waste', () => {
  const fate = fc.record({
    role: fc.constantFrom('honest', 'honest', 'honest', 'kill', 'freeze', 'lies'),
    startMs: fc.nat(1500),
    failMs: fc.nat(2000),
    slowness: fc.constantFrom(1, 1, 1, 8),
    zone: fc.constantFrom('a', 'a', 'b'),
  })
  fc.assert(
    fc.property(
      fc.array(fate, { minLength: 1, maxLength: 24 }),
      fc.nat(),
      fc.constantFrom(0.1, 15),
      (fates, seed, delayMs) => {
        const special = (index) => {
          const { role, slowness, zone } = index === 0 ? { role: 'honest', slowness: 1, zone: 'a' } : fates[index - 1]
          return { lies: role === 'lies', bytesPerSecond: lan.bytesPerSecond / slowness, zone }
        }
        const world = new World({ ...lan, bytes: 8 * MIB, receivers: fates.length, seed, delayMs, special })
        for (const [index, host] of world.receivers.entries()) {
          const { role, startMs, failMs } = fates[index]
          world.fetchAt(startMs, host)
          if (role === 'kill' || role === 'freeze') world.failAt(failMs, host, role)
        }
        // The default stall timeout.
        expect(world.run(30_000).unfinished).toBe(0)
        for (const { receivedBlocks } of world.receivers) expect(receivedBlocks).toBeLessThan(2 * world.blocks.size)
      },
    ),
    { numRuns: 60 },
  )
})
