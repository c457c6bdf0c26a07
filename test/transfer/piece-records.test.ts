import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { RECORD_COPIES } from '../../src/mesh/transport/node.ts'
import { contentOf } from '../daemon/support.ts'
import { startCluster, untilConnected } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { PIECE, SMALL_PIECES, soon } from '../support/transfers.ts'

const forgetPeers = (node: TestNode) =>
  Promise.all(['peers.json', 'members.json'].map((file) => rm(join(node.home, file), { force: true })))

// The holder has the pieces under another digest, so the manifest's records do not lead to it. It and the members have
// forgotten each other, so no survey or referral does, and no lookup reaches it to hear it list itself.
test('a stored record of a piece leads to a holder that nothing else leads to', async () => {
  await using cluster = await startCluster(RECORD_COPIES + 3, { env: SMALL_PIECES })
  await untilConnected(cluster.nodes)
  const members = cluster.nodes.slice(0, -2)
  const [originNode, holderNode] = cluster.nodes.slice(-2)
  const [origin, holder, member] = await Promise.all([originNode, holderNode, members[0]].map((node) => node.client()))
  const [recorded, unrecorded] = [sample(3 * PIECE, 'recorded'), sample(3 * PIECE, 'unrecorded')]
  const [ofRecorded, ofUnrecorded] = [await origin.publish(recorded), await origin.publish(unrecorded)]
  // This fetches only the manifests.
  for (const { name } of [ofRecorded, ofUnrecorded]) await member.info(name)
  await holder.publish(recorded, { filename: 'another name' })
  await soon(async () => (await holder.status()).unannounced).toBe(0)

  await Promise.all(cluster.nodes.map((node) => node.stop()))
  await Promise.all(cluster.nodes.map(forgetPeers))
  await Promise.all([holderNode.restart({ env: { BCASTD_BOOTSTRAP: '' } }), ...members.map((node) => node.start())])
  await holder.publish(unrecorded, { filename: 'another name' })
  const lateNode = await cluster.add()
  await untilConnected([...members, lateNode])
  const late = await lateNode.client()

  await expect(contentOf(late, ofUnrecorded.name)).rejects.toThrow(/_piece0.*no live node holds it/)
  expect(await holder.peers()).toEqual([])
  expect(await contentOf(late, ofRecorded.name)).toBe(fingerprint(recorded))
})
