import { afterEach, expect, test, vi } from 'vitest'
import { divide } from './partitions.ts'
import { eventually, signal, startMembers } from './support.ts'

const DAY_MS = 86_400_000

afterEach(() => vi.restoreAllMocks())

test('a later rollback wins over more moves on the other side, though an earlier clock ran ahead', async () => {
  await using members = await startMembers(4)
  const [a, b, c, d] = members.all
  const [good, bad, worse, worst, fixed] = await Promise.all([0, 1, 2, 3, 4].map((content) => a.publish(content)))
  const now = Date.now()
  const clock = vi.spyOn(Date, 'now').mockReturnValue(now + DAY_MS)
  for (const version of [good, bad]) await a.catalog.moveTag('prod', version, signal)
  await eventually(() => members.all.map(({ catalog }) => catalog.current('prod'))).toEqual(Array(4).fill(bad))

  const heal = await divide([a, b], [c, d])
  clock.mockReturnValue(now)
  for (const version of [worse, worst]) await a.catalog.moveTag('prod', version, signal)
  clock.mockReturnValue(now + 1)
  await d.catalog.rollback('prod', signal)
  clock.mockRestore()
  await heal()

  for (const { catalog } of members.all) {
    await eventually(() => catalog.history('prod')).toHaveLength(5)
    expect(catalog.current('prod')).toEqual(good)
    expect((await catalog.history('prod')).map(({ name, conflictsWith }) => [name, conflictsWith])).toEqual([
      [good.name, [4, 3]],
      [worst.name, [3]],
      [worse.name, [3]],
      [bad.name, undefined],
      [good.name, undefined],
    ])
  }
  await b.catalog.moveTag('prod', fixed, signal)
  expect(await c.catalog.rollback('prod', signal)).toEqual(good)
})

test('setting a tag to where it points on this side still beats an earlier move on the other', async () => {
  await using members = await startMembers(3)
  const [a, b, c] = members.all
  const [wanted, other] = [await a.publish('wanted'), await a.publish('other')]
  await a.catalog.moveTag('prod', wanted, signal)
  await eventually(() => [b, c].map((member) => member.names().length)).toEqual([2, 2])
  const heal = await divide([a], [b, c])
  await b.catalog.moveTag('prod', other, signal)
  vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 1000)
  await a.catalog.moveTag('prod', wanted, signal)
  await heal()
  await eventually(() => c.catalog.history('prod')).toHaveLength(3)
  expect(c.catalog.current('prod')).toEqual(wanted)
})
