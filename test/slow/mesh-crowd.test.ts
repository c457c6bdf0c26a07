import { expect, test } from 'vitest'
import { empty, idsOf, signal } from '../mesh/support.ts'
import { startMeshes } from '../support/meshes.ts'

test('a crowd joins through one node at once, which then lets the surplus go and loses nobody', async () => {
  await using meshes = await startMeshes(1, { prepare: (mesh) => mesh.onSurvey('here', () => empty) })
  const [seed] = meshes.nodes
  const met = new Set<string>()
  seed.on('peer', ({ id }) => met.add(id))
  await Promise.all(Array.from({ length: 80 }, () => meshes.add()))
  await expect.poll(() => met.size, { timeout: 120_000 }).toBe(80)
  await expect.poll(() => seed.peers().length, { timeout: 120_000 }).toBeLessThanOrEqual(64)

  const { answers, silent } = await seed.survey('here', empty, { signal, timeoutMs: 60_000 })
  expect([idsOf(answers), silent]).toEqual([idsOf(meshes.nodes), []])
})
