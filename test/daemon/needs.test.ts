import { expect, test } from 'vitest'
import { Calls } from '../../src/daemon/calls.ts'
import { Needs } from '../../src/daemon/lifecycle/needs.ts'
import { eventually, signal, startMembers } from '../catalog/support.ts'

test('a member that returns too late to be asked counts as unheard', async () => {
  await using members = await startMembers(2)
  const [{ mesh, catalog }, away] = members.all
  await members.stop(away)
  await eventually(() => mesh.absent()).toHaveLength(1)
  const needs = new Needs({ mesh, catalog, calls: new Calls(mesh), shutdown: { signal } } as never)
  catalog.restore = async () => {
    await members.resume(away)
    await eventually(() => mesh.absent()).toEqual([])
  }

  expect((await needs.canvass([], 0)).unheardForMs).toBeLessThan(Infinity)
})
