// Programs change what `path` has handed out.
import fs from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import type { Cluster } from '../../src/client/cluster.ts'
import { KIB, MIB } from '../../src/content/limits.ts'
import { call, clientsOf, contentOf, copyOf } from '../daemon/support.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, readTree, sample, type Tree, writeTree } from '../support/samples.ts'
import { remove, soon, storedAt, unprotect } from '../support/transfers.ts'

let cluster: TestCluster
let holderNode: TestNode
let origin: Cluster, holder: Cluster, slow: Cluster
let made = 0

beforeAll(async () => {
  cluster = await startCluster([{}, {}, { env: { BCASTD_LIMIT_DOWNLOAD: '4MB/s' } }])
  holderNode = cluster.nodes[1]
  ;[origin, holder, slow] = await clientsOf(cluster.nodes)
})
afterAll(() => cluster[Symbol.asyncDispose]())

const make = (tree: Tree) => writeTree(join(cluster.dir, `tree${made++}`), tree)

async function publish(more: Tree = {}) {
  const source = await make({ 'conf/settings.json': 'defaults', 'main.py': 'pass', ...more })
  return { ...(await origin.publish(source)), right: await readTree(source) }
}

/** As root can without asking. */
function add(directory: string, name: string, text: string): void {
  fs.chmodSync(directory, 0o755)
  fs.writeFileSync(join(directory, name), text)
  fs.chmodSync(directory, 0o555)
}

test('every directory that is handed out is read-only', async () => {
  const { name } = await publish()
  for (const { path } of [
    await origin.path(name),
    await holder.path(name),
    await slow.path(name, { only: ['conf'] }),
  ]) {
    for (const below of ['..', '.', 'conf']) expect(fs.statSync(join(path, below)).mode & 0o777).toBe(0o555)
  }
})

test('what is added all the same is named and kept, and is not handed out', async () => {
  const { name, right } = await publish()
  const { path } = await holder.path(name)

  add(join(path, 'conf'), 'adapter.json', 'my work')
  const [{ strays, repaired }] = await holder.verify(name)
  expect({ repaired, strays }).toEqual({ repaired: true, strays: [expect.stringMatching(/adapter\.json$/)] })
  expect(fs.readFileSync(strays![0], 'utf8')).toBe('my work')
  expect(await readTree(path)).toEqual(right)

  add(path, 'later', '')
  expect(await readTree((await holder.path(name)).path)).toEqual(right)
  expect(holderNode.log()).toContain(`${path}/later is no part of the broadcast`)

  const only = { only: ['main.py'] }
  add((await holder.path(name, only)).path, 'in a selection', '')
  expect(await readTree((await holder.path(name, only)).path)).toEqual({ 'main.py': 'pass' })
})

test('verify mends what a look has already found damaged, and the trees of selections', async () => {
  const { name, right } = await publish()
  const [{ path }, view] = [await holder.path(name), await slow.path(name, { only: ['conf'] })]
  fs.writeFileSync(await unprotect(join(path, 'main.py')), 'EVIL')
  await remove(join(view.path, 'conf/settings.json'))
  for (const file of ['settings.json', 'extra']) add(join(view.path, 'conf'), file, 'EVIL')
  await origin.rollout(name)

  for (const client of [holder, slow]) expect(await client.verify(name)).toMatchObject([{ repaired: true }])

  expect(await readTree(path)).toEqual(right)
  expect(await readTree(view.path)).toEqual({ 'conf/settings.json': 'defaults' })
})

test.for(['conf', '.', '..', '../..'])("no repair writes through a link in place of the tree's %s", async (step) => {
  const { name, right } = await publish()
  const { path } = await holder.path(name)
  const replaced = join(path, step)
  const mine = await make({ [join(path, 'conf/settings.json').slice(replaced.length + 1)]: 'my only copy' })
  const before = await readTree(mine)
  const plant = () => remove(replaced).then(() => fs.symlinkSync(mine, replaced))

  await plant()
  expect(await readTree((await holder.path(name)).path)).toEqual(right)
  await plant()
  await holderNode.restart()
  expect((await call(holderNode.socket, `GET /v1/broadcasts/${name}/content/conf/settings.json`)).text).toBe('defaults')

  expect(await readTree(mine)).toEqual(before)
})

test("no repair writes to a file that is also the user's own", async () => {
  const { name, right } = await publish()
  const { path } = await holder.path(name)
  const mine = join(await make({}), 'main.py')
  fs.linkSync(join(path, 'main.py'), mine)
  fs.writeFileSync(await unprotect(mine), 'my edits')

  expect(await readTree((await holder.path(name)).path)).toEqual(right)
  expect(fs.readFileSync(mine, 'utf8')).toBe('my edits')
})

test('a file that changes while the rest is being fetched is not taken for good', async () => {
  const { name, right } = await publish({ weights: sample(5 * MIB) })
  const { path } = await slow.path(name, { only: ['main.py'] })
  const fetching = slow.path(name)
  await soon(async () => (await copyOf(slow, name))?.heldBytes).toBeGreaterThan(256 * KIB)

  fs.writeFileSync(await unprotect(join(path, 'main.py')), 'EVIL')

  expect(await readTree((await fetching).path)).toEqual(right)
})

test('nor is the very file that a fast get is writing', async () => {
  const bytes = sample(96 * MIB, 'fast')
  const broadcast = await origin.publish(bytes, { filename: 'sample.bin' })
  const { file } = storedAt(holderNode, broadcast)
  const getting = holderNode.run('get', broadcast.name, '-o', '/dev/null')
  await expect.poll(() => fs.statSync(file, { throwIfNoEntry: false })?.size, { interval: 2 }).toBeGreaterThan(24 * MIB)

  fs.writeFileSync(await unprotect(file), 'EVIL', { flag: 'r+' })

  expect(await getting).toMatchObject({ code: 0 })
  expect(fingerprint(fs.readFileSync((await holder.path(broadcast.name)).path))).toBe(fingerprint(bytes))
})

test('a node looks before it vouches, so the last good copy is not dropped', async () => {
  const bytes = sample(KIB, 'precious')
  const { name } = await origin.publish(bytes)
  await holder.path(name)

  await remove((await origin.path(name)).path)

  await expect(holder.unpersist(name)).rejects.toThrow(/no pinned copy/)
  await expect(origin.unpersist(name, { everywhere: true })).resolves.toMatchObject({ dropped: 0 })
  expect(await contentOf(holder, name)).toBe(fingerprint(bytes))
})

test('nor is it evicted', async () => {
  await using own = await startCluster([{}, { env: { BCASTD_STORE_MAX_SIZE: '500KiB' } }])
  const [publisher, small] = await clientsOf(own.nodes)
  const [first, second] = [await publisher.publish(sample(300 * KIB)), await publisher.publish(sample(300 * KIB, 2))]
  await contentOf(small, first.name)

  fs.writeFileSync(await unprotect((await publisher.path(first.name)).path), sample(300 * KIB, 'other'))

  await expect(contentOf(small, second.name)).rejects.toMatchObject({ code: 'no-space' })
  expect(await contentOf(publisher, first.name)).toBe(fingerprint(sample(300 * KIB)))
})

test('a name that is not UTF-8 is handed out as its bytes, and as text that opens', async () => {
  const parent = await make({})
  const odd = Buffer.from(`${parent}/caf\xe9`, 'latin1')
  fs.mkdirSync(odd)
  fs.writeFileSync(Buffer.concat([odd, Buffer.from('/f')]), 'x')
  fs.symlinkSync(odd, join(parent, 'way'))
  const { name } = await origin.publish(`${parent}/way/.`)

  const { path, pathBytes } = await holder.path(name)

  expect(await readTree(path)).toEqual({ f: 'x' })
  expect(Buffer.from(pathBytes!, 'base64').toString('latin1')).toMatch(/\/caf\xe9$/)
  expect(fs.readdirSync(Buffer.from(pathBytes!, 'base64'))).toEqual(['f'])
})
