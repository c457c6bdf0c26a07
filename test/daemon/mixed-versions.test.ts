import { join } from 'node:path'
import { expect, test } from 'vitest'
import { VERSION } from '../../src/base/version.ts'
import { fromHex } from '../../src/content/hash.ts'
import { PIECE_PROTOCOL_VERSION as OURS } from '../../src/mesh/compatibility.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import { Meshes } from '../support/meshes.ts'
import { sample } from '../support/samples.ts'
import { soon } from '../support/transfers.ts'

const THEIRS = OURS + 1
const BOTH = `it runs bcastd ${VERSION} with piece protocol ${THEIRS}, and this node runs ${VERSION} with piece protocol ${OURS}`

/** A member with another piece protocol. It tells each survey what `progress` says at the time. */
async function addStranger(cluster: TestCluster) {
  const meshes = new Meshes(join(cluster.dir, `stranger-${crypto.randomUUID()}`), { secret: fromHex(cluster.secret) })
  const progress = { state: 'fetching', heldBytes: 0, bytesPerSecond: 0, error: null, pieceProtocol: THEIRS }
  const answer = () => Buffer.from(JSON.stringify(progress))
  const { id } = await meshes.add({
    bootstrap: [cluster.nodes[0].address],
    pieceProtocol: THEIRS,
    prepare: (mesh) => ['push/1', 'rollout/1'].forEach((topic) => mesh.onSurvey(topic, answer)),
  })
  return { id, progress, [Symbol.asyncDispose]: () => meshes[Symbol.asyncDispose]() }
}

test('a peer with another piece protocol is named in the log and in peers, and is no replica', async () => {
  await using cluster = await startCluster(2)
  const [origin, other] = cluster.nodes
  await using stranger = await addStranger(cluster)

  await soon(() => origin.log()).toMatch(
    new RegExp(`${stranger.id}.*cannot exchange content.*${BOTH}.*upgrade this node`),
  )
  const lines = (await origin.run('peers')).stdout.split('\n')
  expect(lines.find((line) => line.includes(stranger.id))).toContain(BOTH)
  expect(lines.find((line) => line.includes(other.peerId))).not.toContain('protocol')

  await expect(origin.publish('two', '--replicas', '2')).rejects.toThrow(new RegExp(`1 found.*${stranger.id}.*${BOTH}`))
  expect(await origin.json('ls')).toEqual([])
  await origin.publish('one', '--replicas', '1')
  expect(await other.json('ls')).toMatchObject([{ held: true }])
})

test('push and rollout give up on a node only while no holder speaks its piece protocol', async () => {
  await using cluster = await startCluster(1)
  const origin = await cluster.nodes[0].client()
  const { name } = await origin.publish(sample(1000))
  await using stranger = await addStranger(cluster)
  const stranded = new RegExp(`${stranger.id}.*it speaks piece protocol ${THEIRS}, and every holder ${OURS}`)

  await expect(origin.push(name)).rejects.toThrow(stranded)
  await expect(origin.rollout(name, { wait: true })).rejects.toThrow(stranded)

  await using holder = await addStranger(cluster)
  holder.progress.state = 'ready'
  const nodes = await origin.push(name, { onProgress: () => void (stranger.progress.state = 'ready') })
  expect(nodes.map(({ state }) => state)).toEqual(['ready', 'ready', 'ready'])
})
