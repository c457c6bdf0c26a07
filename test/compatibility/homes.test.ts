import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import { fingerprint, readTree } from '../support/samples.ts'
import { FILE, TREE, VALUE } from './contents.ts'

const HOMES = join(import.meta.dirname, '../fixtures/homes')
const archives = readdirSync(HOMES)

async function restore(cluster: TestCluster, archive: string) {
  const node = await cluster.prepare()
  mkdirSync(node.home)
  execFileSync('tar', ['-xzf', join(HOMES, archive), '-C', node.home])
  return node
}

test.for(archives)('the home in %s opens whole, serves a new node and goes on counting', async (archive) => {
  await using cluster = await startCluster(0)
  const old = await restore(cluster, archive)
  await old.start()
  const own = await old.client()
  const kept = { held: true, pins: ['publisher'], publisher: old.peerId }
  expect(await own.list()).toMatchObject([
    { ...kept, name: 'broadcast_0', kind: 'file', filename: 'weights.bin', pieces: 3, tags: [] },
    { ...kept, name: 'broadcast_1', kind: 'directory', filename: 'model', tags: ['prod'] },
    { ...kept, name: 'broadcast_2', kind: 'value' },
  ])
  expect(await own.verify()).toMatchObject(Array(3).fill({ damaged: [], error: null }))

  for (const node of [old, await cluster.add()]) {
    const client = await node.client()
    expect(fingerprint(readFileSync((await client.path('broadcast_0')).path))).toBe(fingerprint(FILE))
    expect(await readTree((await client.get('prod', { output: join(node.dir, 'model') })).path)).toEqual(TREE)
    expect(await client.open('broadcast_2').value()).toEqual(VALUE)
    await expect(client.info('broadcast_3')).rejects.toMatchObject({ code: 'destroyed' })
  }
  expect(await own.rollback('prod')).toMatchObject({ name: 'broadcast_0', sequence: 3 })
  expect(await own.publish(Buffer.from('new'))).toMatchObject({ name: 'broadcast_4' })
})

test.for(archives)('the store in %s becomes read-only, and outlasts its database', async (archive) => {
  await using cluster = await startCluster(0)
  const old = await restore(cluster, archive)
  const copies = join(old.home, 'store/copies')
  await old.start()
  const client = await old.client()
  const before = await client.list()
  await expect.poll(() => readdirSync(copies).every((digest) => existsSync(join(copies, digest, 'label')))).toBe(true)
  expect(statSync(join(copies, before[1].digest, 'data/model/bin')).mode & 0o222).toBe(0)

  await old.stop()
  rmSync(join(old.home, 'db'), { recursive: true })
  await old.start()

  await expect.poll(() => client.list()).toEqual(before)
})

test.for(archives)('the store in %s is its own, even if its disk was missing at the first start', async (archive) => {
  await using cluster = await startCluster(0)
  const old = await restore(cluster, archive)
  const dir = (old.env.BCASTD_STORE_DIR = join(cluster.dir, 'disk'))
  await old.start()
  await old.stop()

  rmSync(dir, { recursive: true })
  renameSync(join(old.home, 'store'), dir)
  await old.start()

  expect(fingerprint(await old.read('broadcast_0'))).toBe(fingerprint(FILE))
})

test('a full home that a newer version has marked is refused, and not a byte of it changes', async () => {
  await using cluster = await startCluster(0)
  const node = await restore(cluster, archives[0])
  writeFileSync(join(node.home, 'format'), '999\n')
  const before = await readTree(node.home)
  expect(await node.run('start')).toMatchObject({ code: 1, stderr: expect.stringContaining('upgrade bcastd') })
  expect(await readTree(node.home)).toEqual(before)
})
