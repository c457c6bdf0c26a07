import { expect, test } from 'vitest'
import { startCluster } from '../support/cluster.ts'

test('a founder with an empty home moves a tag, and the conflict shows in the history and the log', async () => {
  await using cluster = await startCluster(2)
  const [founder, joiner] = cluster.nodes
  for (const text of ['one', 'two']) await founder.publish(text, '--tag', 'prod')
  await Promise.all([founder.stop(), joiner.stop()])
  const wiped = await cluster.add({ bootstrap: [] })
  await wiped.publish('three', '--tag', 'prod')
  await joiner.restart({ env: { BCASTD_BOOTSTRAP: wiped.address } })

  expect(String(await joiner.read('prod'))).toBe('three')
  expect(await joiner.json('tag', 'prod')).toMatchObject([
    { sequence: 1, conflictsWith: [2, 1] },
    { sequence: 2, conflictsWith: [1] },
    { sequence: 1, conflictsWith: [1] },
  ])
  expect((await joiner.run('tag', 'prod')).stdout).toContain('conflicts with 2, another 1')
  for (const node of [joiner, wiped]) await expect.poll(() => node.log()).toContain('conflict: moves of the tag prod')
})
