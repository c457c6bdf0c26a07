import { expect, test } from 'vitest'
import { Liveness } from '../../src/mesh/control/liveness.ts'
import { freePort } from '../support/cluster.ts'
import { startMeshes } from '../support/meshes.ts'
import { empty, idsOf, loopback, patiently, signal, startRelay } from './support.ts'

const ticks = (count: number, tick: () => string | undefined) => Array.from({ length: count }, tick).filter(Boolean)

test('a silent peer is pinged once, counts as mute, and is dropped in the end', () => {
  const liveness = new Liveness(() => 0)
  expect(ticks(12, () => liveness.tick(false))).toEqual(['ping'])
  expect(liveness.isMute).toBe(true)
  expect(ticks(18, () => liveness.tick(false))).toEqual(['drop'])
})

test('a peer whose replies are stuck behind other bytes is neither mute nor dropped', () => {
  let read = 0
  const liveness = new Liveness(() => read)
  for (let tick = 0; tick < 100; tick++) {
    read++
    expect(liveness.tick(true)).not.toBe('drop')
    expect(liveness.isMute).toBe(false)
  }
})

test('a frozen peer holds up no survey, leaves the closest nodes, and returns when it thaws', async () => {
  await using meshes = await startMeshes(1, { prepare: (mesh) => mesh.onSurvey('here', () => empty) })
  const [asker] = meshes.nodes
  using relay = await startRelay(asker)
  const frozen = await meshes.add({ bootstrap: [relay.address] })
  relay.stall()

  const { answers, silent } = await asker.survey('here', empty, { signal, timeoutMs: 600_000 })
  expect([idsOf(answers), silent]).toEqual([[asker.id], [frozen.id]])
  expect(await asker.closest(empty, 5, signal)).toEqual([asker.id])
  expect(asker.peer(frozen.id)).toBeDefined()

  relay.resume()
  await expect.poll(() => asker.closest(empty, 5, signal), patiently).toContain(frozen.id)
})

test('a node that vanished is reported as silent, and one that said goodbye is not', async () => {
  await using meshes = await startMeshes(2, { prepare: (mesh) => mesh.onSurvey('here', () => empty) })
  const [asker, polite] = meshes.nodes
  await meshes.stop(polite)
  using relay = await startRelay(asker)
  const vanished = await meshes.add({ bootstrap: [relay.address], announce: [loopback(await freePort())] })
  relay.stall()
  await meshes.stop(vanished)
  relay.cut()

  await expect.poll(() => asker.peers(), patiently).toEqual([])
  expect((await asker.survey('here', empty, { signal })).silent).toEqual([vanished.id])
})
