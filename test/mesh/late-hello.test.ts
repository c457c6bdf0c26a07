import { cp } from 'node:fs/promises'
import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { Roster } from '../../src/mesh/control/roster.ts'
import { startMeshes } from '../support/meshes.ts'
import { patiently } from './support.ts'

afterEach(() => vi.restoreAllMocks())

test.each([
  { run: 'has ended since', ended: true, warnings: [] },
  { run: 'goes on', ended: false, warnings: [expect.stringContaining('duplicate identity')] },
])('a hello from another run of a connected node, which $run', async ({ ended, warnings }) => {
  await using meshes = await startMeshes(2)
  const [judge, running] = meshes.nodes
  const home = join(meshes.dir, 'other-run')
  await cp(join(running.home, 'identity.json'), join(home, 'identity.json'))

  const admit = Reflect.get(Roster.prototype, 'admit')
  const held = vi.spyOn(Roster.prototype, 'admit').mockImplementationOnce(async function (session, greeting) {
    if (ended) await meshes.stop(meshes.nodes[2])
    return admit.call(this, session, greeting)
  })
  await meshes.add({ home, bootstrap: judge.addresses })
  await expect.poll(() => held.mock.settledResults[0], patiently).toEqual({ type: 'fulfilled', value: false })
  expect(judge.logged).toEqual(warnings)
  expect(judge.peer(running.id)?.addresses).toEqual(running.addresses)
})
