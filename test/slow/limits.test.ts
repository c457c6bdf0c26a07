import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MAX_ENTRIES } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import { writeManyFiles } from '../support/many-files.ts'

test('a tree of more than 1,000,000 files is refused before anything is stored', async ({ annotate }) => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const tree = join(node.dir, 'tree')
  writeManyFiles(tree, MAX_ENTRIES)
  const started = performance.now()
  const outcome = await node.run('publish', tree)
  await annotate(`refused in ${Math.round(performance.now() - started)} ms`)
  // Node's own rm holds every entry in memory at once.
  execFileSync('rm', ['-r', tree])

  expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('at most 1,000,000 files') })
  expect((await node.status()).storeBytes).toBe(0)
})

// Node takes half of a container's memory for its heap. This is a fifth of that heap at 1 GiB, for a fifth of the files.
test('a large tree is published within the heap that a small container gives', async () => {
  await using cluster = await startCluster(1, { env: { NODE_OPTIONS: '--max-old-space-size=102' } })
  const [node] = cluster.nodes
  writeManyFiles(node.dir, MAX_ENTRIES / 5)

  const outcome = await node.run('publish', '.')
  await node.stop()
  execFileSync('rm', ['-r', node.dir, node.home])

  expect(outcome).toMatchObject({ code: 0, stdout: 'broadcast_0\n' })
})
