// Whatever is wrong with a patch or its base, the reader gets the right bytes and no error.
import { expect, test } from 'vitest'
import { KIB } from '../../src/content/limits.ts'
import { clientsOf } from '../daemon/support.ts'
import { type NodeOptions, startCluster } from '../support/cluster.ts'
import { flipByte, PIECE, remove, SMALL_PIECES, soon, storedAt } from '../support/transfers.ts'
import { PATCH_SIZE, patchesMadeBy, patchesOn, patchOf, Series, take, VERSION_SIZE } from '../support/versions.ts'

/** An origin, and others that hold its first version. */
async function startWithBase(...others: NodeOptions[]) {
  // Far beyond a test's own limit: nothing here may be left to that.
  const cluster = await startCluster([{}, ...others], { env: { ...SMALL_PIECES, BCASTD_STALL_TIMEOUT: '10m' } })
  const clients = await clientsOf(cluster.nodes)
  const series = new Series(clients[0])
  const base = await series.next()
  await Promise.all(clients.map((client) => take(client, base)))
  return Object.assign(cluster, { clients, series, base })
}

test('a damaged base, on either side, costs only the pieces that it spoils, and a lost one all of them', async () => {
  await using cluster = await startWithBase({})
  const { nodes, clients, series } = cluster
  let { base } = cluster

  for (const node of nodes) {
    await flipByte(storedAt(node, base).file, 2.5 * PIECE + 1000)
    base = await series.next()
    const { fetchedBytes, patchBytes } = await take(clients[1], base)
    expect(fetchedBytes - patchBytes).toBe(PIECE)
  }
  await remove(storedAt(nodes[1], base).file)
  expect(await take(clients[1], await series.next())).toMatchObject({ reusedBytes: 0, savedBytes: 0 })
})

test('a patch that is damaged or deleted in its store is made again', async () => {
  await using cluster = await startWithBase({})
  const { nodes, clients, series } = cluster

  for (const [round, spoil] of [(path: string) => flipByte(path, KIB), remove].entries()) {
    const next = await series.next()
    await soon(() => patchesMadeBy(nodes[0])).toBe(2 * round + 1)
    await spoil((await patchOf(nodes[0], next))!)
    expect((await take(clients[1], next)).fetchedBytes).toBeLessThan(PATCH_SIZE)
  }
})

test('with the publisher frozen or dead, the patch comes from another node', async () => {
  await using cluster = await startWithBase({}, {}, {})
  const { nodes, clients, series } = cluster
  const next = await series.next()
  await take(clients[1], next)
  for (const client of clients) await client.info(next.ref)

  nodes[0].freeze()
  expect((await take(clients[2], next)).fetchedBytes).toBeLessThan(PATCH_SIZE)
  await nodes[0].kill()
  expect((await take(clients[3], next)).fetchedBytes).toBeLessThan(PATCH_SIZE)
})

test("if the patch's only holder dies part way, the blocks come from a node that never had the base", async () => {
  await using cluster = await startWithBase({})
  const { nodes, clients, series } = cluster
  const next = await series.next({ share: 4 })
  await take(await (await cluster.add()).client(), next)
  await nodes[0].restart({ env: { BCASTD_LIMIT_UPLOAD: '64KiB/s' } })

  const taking = take(clients[1], next)
  await soon(() => patchesOn(nodes[1])).toHaveLength(1)
  await nodes[0].kill()

  expect((await taking).fetchedBytes).toBeGreaterThan(VERSION_SIZE / 2)
})

test('a base can be destroyed while it is being patched, and so can the target', async () => {
  await using cluster = await startWithBase({})
  const { nodes, clients, series, base } = cluster
  const next = await series.next({ share: 4 })
  await nodes[0].restart({ env: { BCASTD_LIMIT_UPLOAD: '512KiB/s' } })

  const taking = take(clients[1], next)
  await soon(() => patchesOn(nodes[1])).toHaveLength(1)
  await clients[1].destroy(base.ref)
  await taking
  await soon(() => patchesOn(nodes[1])).toEqual([])

  const last = await series.next({ share: 4 })
  await nodes[0].restart({ env: { BCASTD_LIMIT_UPLOAD: '64KiB/s' } })
  const failing = expect(clients[1].path(last.ref)).rejects.toMatchObject({ code: 'destroyed' })
  await soon(() => patchesOn(nodes[1])).toHaveLength(1)
  await clients[1].destroy(last.ref, { force: true })
  await failing
  await soon(() => patchesOn(nodes[1])).toEqual([])
})
