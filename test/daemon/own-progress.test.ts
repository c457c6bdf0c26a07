import { readFile, realpath, rm, symlink, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { freePort, startCluster, type TestCluster } from '../support/cluster.ts'
import { send } from './support.ts'

const read = (path: string) => readFile(path, 'utf8').catch(() => '')

async function addFollower(cluster: TestCluster) {
  const [link, port] = [join(cluster.dir, 'model'), await freePort()]
  const env = { BCASTD_FOLLOW: `model=${link}`, BCASTD_HTTP_LISTEN: `${port}`, BCASTD_STALL_TIMEOUT: '1s' }
  const node = await cluster.add({ env })
  const page = (path: string) => send({ host: '127.0.0.1', port, path })
  const behind = async () => Number(/^bcastd_follows_behind (\d+)/m.exec((await page('/metrics')).text)![1])
  const stateIn = (nodes) => nodes.find(({ peerId }) => peerId === node.peerId).state
  return { node, link, page, behind, stateIn }
}

test('push, rollout, the page and the metrics agree about a follower that cannot flip its link', async () => {
  await using cluster = await startCluster(1)
  const origin = await cluster.nodes[0].client()
  const { link, page, behind, stateIn } = await addFollower(cluster)
  await writeFile(link, 'mine')
  const { digest } = await origin.publish(Buffer.from('one'), { tag: 'model' })

  await expect(origin.push('model')).rejects.toThrow(/not a symbolic link/)
  await expect(origin.rollout('model', { wait: true })).rejects.toThrow(/not a symbolic link/)
  await expect.poll(async () => stateIn((await page(`/pieces/${digest}`)).json().nodes)).toBe('failed')
  expect(await behind()).toBe(1)

  await rm(link)
  expect(stateIn(await origin.push('model'))).toBe('ready')
  expect([await read(link), await behind()]).toEqual(['one', 0])
})

test('a follower whose version was destroyed by force is behind, after a restart too, until the tag moves', async () => {
  await using cluster = await startCluster(1)
  const origin = await cluster.nodes[0].client()
  const { node, link, behind } = await addFollower(cluster)
  expect(await behind()).toBe(0)
  await origin.publish(Buffer.from('one'), { tag: 'model' })
  await origin.rollout('model', { wait: true })

  await origin.destroy('model', { force: true })
  await expect.poll(() => read(link)).toBe('')
  expect(await behind()).toBe(1)
  await node.restart()
  expect(await behind()).toBe(1)

  await origin.publish(Buffer.from('two'), { tag: 'model' })
  await origin.push('model')
  expect([await read(link), await behind()]).toEqual(['two', 0])
})

test('a follower mends its link and its files unasked, and is not ready while it cannot', async () => {
  await using cluster = await startCluster(1)
  const [originNode] = cluster.nodes
  const origin = await originNode.client()
  const { node, link, behind, stateIn } = await addFollower(cluster)
  await origin.publish(Buffer.from('one'), { tag: 'model' })
  await origin.rollout('model', { wait: true })

  await rm(link)
  await symlink('elsewhere', link)
  await expect.poll(() => read(link)).toBe('one')

  await originNode.stop()
  await rm(await realpath(link))
  expect(stateIn(await (await node.client()).rollout('model'))).not.toBe('ready')
  expect(await behind()).toBe(1)
  await originNode.start()
  await expect.poll(() => read(link)).toBe('one')
  await expect.poll(behind).toBe(0)
})
