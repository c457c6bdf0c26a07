import { execFileSync } from 'node:child_process'
import { linkSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MAX_ENTRIES } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'

test('a tree of more than 1,000,000 files is refused before anything is stored', async ({ annotate }) => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const tree = join(node.dir, 'tree')
  // Hard links are far quicker to make than files.
  for (let folder = 0; folder < MAX_ENTRIES / 1000; folder++) {
    const first = join(tree, `${folder}/0`)
    mkdirSync(join(first, '..'), { recursive: true })
    writeFileSync(first, 'x')
    for (let file = 1; file < 1000; file++) linkSync(first, join(tree, `${folder}/${file}`))
  }
  const started = performance.now()
  const outcome = await node.run('publish', tree)
  await annotate(`refused in ${Math.round(performance.now() - started)} ms`)
  // Node's own rm holds every entry in memory at once.
  execFileSync('rm', ['-r', tree])

  expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('at most 1,000,000 files') })
  expect((await node.status()).storeBytes).toBe(0)
})
