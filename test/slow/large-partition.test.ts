import { expect, test } from 'vitest'
import { divide } from '../catalog/partitions.ts'
import { eventually, startMembers } from '../catalog/support.ts'

test('the sides of a cluster that is too large for all to know each other print different names', async () => {
  await using members = await startMembers(0)
  for (let started = 0; started < 32; started++) await members.add()
  await eventually(() => members.all.every(({ catalog, mesh }) => catalog.ready && mesh.peers().length > 6)).toBe(true)
  expect(await members.all[0].publish('whole')).toMatchObject({ name: 'broadcast_0' })

  const sides = [members.all.slice(0, 22), members.all.slice(22)]
  await divide(sides[0], sides[1])
  const names: string[] = []
  for (let turn = 0; turn < 10; turn++) {
    for (const side of sides) names.push((await side[turn].publish(names.length)).name)
  }
  expect(new Set(names).size).toBe(20)
})
