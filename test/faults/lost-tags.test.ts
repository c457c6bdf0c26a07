// A lone node's database is lost or set back, after its tags have moved.
import { cp, readFile, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { startCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'

/** The result puts the database back as it is now. */
async function backUp(node: TestNode): Promise<() => Promise<void>> {
  const [db, backup] = [join(node.home, 'db'), join(node.dir, 'backup')]
  node.freeze()
  await cp(db, backup, { recursive: true })
  node.thaw()
  return async () => {
    await node.kill()
    await rm(db, { recursive: true })
    await cp(backup, db, { recursive: true })
    await node.start()
  }
}

test('a ttl spares what was tagged after the backup', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const tagged = await node.publish('kept', '--ttl', '5s')
  const setBack = await backUp(node)
  const marker = () => readFile(join(node.home, 'store/bcastd-store'), 'utf8')
  const before = await marker()
  await node.json('tag', 'prod', tagged.name)
  await expect.poll(marker).not.toBe(before)

  await setBack()

  const later = await node.publish('ends later', '--ttl', '5s')
  await expect.poll(async () => (await node.json('ls')).map(({ name }) => name)).not.toContain(later.name)
  expect(String(await node.read('prod'))).toBe('kept')
})

test('a tag points where it last did, and rolls back to the version before', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  await node.publish('one', '--tag', 'prod')
  const setBack = await backUp(node)
  for (const text of ['two', 'three', 'four']) await node.publish(text, '--tag', 'prod')

  await setBack()

  expect(String(await node.read('prod'))).toBe('four')
  await node.json('tag', 'prod', '--rollback')
  expect(String(await node.read('prod'))).toBe('three')
})

test('a tag does not come back at a version that it had left', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const setBack = await backUp(node)
  for (const text of ['one', 'two']) await node.publish(text, '--tag', 'prod')
  await node.json('destroy', 'prod', '--force')

  await setBack()

  expect(await node.run('get', 'prod', '-o', '-')).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('unknown'),
  })
})
