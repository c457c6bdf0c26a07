import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { clientsOf, contentOf } from '../daemon/support.ts'
import { freePort, startCluster } from '../support/cluster.ts'
import { fingerprint, readTree, sample, writeTree } from '../support/samples.ts'
import { holdersOf, outputsOf, PIECE, SMALL_PIECES, soon, untilReceived } from '../support/transfers.ts'

test('a fetch finishes from one holder when the other freezes, and names what is missing when both do', async () => {
  const env = { BCASTD_LIMIT_DOWNLOAD: '4MiB/s', BCASTD_STALL_TIMEOUT: '3s' }
  await using cluster = await startCluster([{}, {}, { env }], { env: SMALL_PIECES })
  const [originNode, holderNode, receiverNode] = cluster.nodes
  const [origin, holder, receiver] = await clientsOf(cluster.nodes)
  const bytes = sample(4 * MIB)
  const [first, second] = [await origin.publish(bytes), await origin.publish(sample(8 * MIB, 'second'))]
  for (const { name } of [first, second]) await holder.path(name)

  const content = contentOf(receiver, first.name)
  await untilReceived(receiverNode, MIB)
  originNode.freeze()
  expect(await content).toBe(fingerprint(bytes))

  const get = receiverNode.run('get', second.name)
  await untilReceived(receiverNode, 5 * MIB)
  holderNode.freeze()
  const stderr = expect.stringMatching(/cannot fetch broadcast_1_piece\d+, .* more pieces: nothing has arrived for 3s/)
  expect(await get).toMatchObject({ code: 5, stdout: '', stderr })
  expect(await outputsOf(receiverNode)).toEqual([])

  holderNode.thaw()
  expect(await contentOf(receiver, second.name)).toBe(fingerprint(sample(8 * MIB, 'second')))
})

test('with the publisher gone, a fetch gathers its parts from partial copies and from other broadcasts', async () => {
  await using cluster = await startCluster(3, { env: { ...SMALL_PIECES, BCASTD_LOG_LEVEL: 'debug' } })
  const [originNode, , rightNode] = cluster.nodes
  const [origin, left, right] = await clientsOf(cluster.nodes)
  const [a, b, c] = ['a', 'b', 'c'].map((seed) => sample(12 * PIECE + 1, seed))
  const split = await writeTree(join(originNode.dir, 'split'), { a, b })
  const borrowed = await writeTree(join(originNode.dir, 'borrowed'), { c })
  const [ofSplit, ofBorrowed] = [await origin.publish(split), await origin.publish(borrowed)]
  await left.path(ofSplit.name, { only: ['a'] })
  await right.path(ofSplit.name, { only: ['b'] })
  // One node has only the manifest, and the other only the same pieces under another name.
  await left.info(ofBorrowed.name)
  await right.publish(c)
  await soon(() => holdersOf(left, `${ofBorrowed.name}_piece12`)).toContain(rightNode.peerId)
  await originNode.kill()

  const lateNode = await cluster.add()
  const late = await lateNode.client()
  expect(await readTree((await late.path(ofSplit.name)).path)).toEqual(await readTree(split))
  expect(await readTree((await late.path(ofBorrowed.name)).path)).toEqual(await readTree(borrowed))
  expect(lateNode.log()).toContain(`found holders of ${ofBorrowed.name} through its pieces' records`)
})

test('records outlive their lifetime while a holder is up, lapse while it is down, and return with it', async () => {
  const lifetimeMs = 1000
  await using cluster = await startCluster(2, { env: { BCASTD_DHT_RECORD_LIFETIME: `${lifetimeMs}ms` } })
  const originNode = cluster.nodes[1]
  const [other, origin] = await clientsOf(cluster.nodes)
  const { name } = await origin.publish(sample(PIECE))
  const holders = () => holdersOf(other, `${name}_piece0`)
  await soon(holders).toEqual([originNode.peerId])

  await sleep(3 * lifetimeMs)
  await soon(holders).toEqual([originNode.peerId])
  await originNode.kill()
  await soon(holders).toEqual([])
  await originNode.start()

  await soon(holders).toEqual([originNode.peerId])
  expect(await contentOf(other, name)).toBe(fingerprint(sample(PIECE)))
})

test('a holder that announces a closed port is reached another way, and once it cannot be, the error names it', async () => {
  const closed = `/ip4/127.0.0.1/tcp/${await freePort()}`
  await using cluster = await startCluster([{}, { env: { BCASTD_ANNOUNCE: closed } }])
  const [seedNode, hiddenNode] = cluster.nodes
  const [seed, hidden] = await clientsOf(cluster.nodes)
  const [first, second] = [await hidden.publish(sample(MIB)), await hidden.publish(sample(MIB, 'second'))]
  await soon(() => holdersOf(seed, second.name)).toEqual([hiddenNode.peerId])

  // A temporary node only dials out, so the holder cannot come to it.
  const visitor = await cluster.prepare()
  expect(fingerprint(await visitor.read(first.name, '--bootstrap', seedNode.address))).toBe(fingerprint(sample(MIB)))

  await hiddenNode.kill()
  expect(await seedNode.run('get', second.name)).toMatchObject({ code: 5, stderr: expect.stringContaining(closed) })
})
