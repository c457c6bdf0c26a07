import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { freePort, startCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'

/** A detached daemon is no child of the test, so the cluster cannot end it. */
const stopAfterwards = (node: TestNode, ...flags: string[]): AsyncDisposable => ({
  async [Symbol.asyncDispose]() {
    await node.run('stop', ...flags)
  },
})

test('two nodes on one machine share the secret that the first makes, and start can follow stop at once', async () => {
  await using cluster = await startCluster(0, { env: { BCASTD_SECRET: '' } })
  const [first, second] = [await cluster.prepare(), await cluster.prepare()]
  await using _first = stopAfterwards(first)
  await using _second = stopAfterwards(second)

  const founded = await first.run('start', '--detach')
  const address = founded.stdout.trim()
  expect(founded).toMatchObject({ code: 0, stderr: expect.stringContaining(`--bootstrap ${address}`) })
  const joined = await second.json('start', '--detach', '--bootstrap', `127.0.0.1:${first.port}`)
  expect(joined).toMatchObject({ ready: true, peers: 1 })

  expect((await first.run('stop')).code).toBe(0)
  expect((await first.run('start', '--detach')).stdout.trim()).toBe(address)

  const { secret } = await first.json('secret')
  const log = await readFile(join(first.home, 'daemon.log'), 'utf8')
  expect(log).not.toBe('')
  expect(log + founded.stderr).not.toContain(secret)
})

test('a second daemon in the same home is refused, and the first is unharmed', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const { name } = await node.publish('still here')

  const foreground = await node.run('start', '--listen', '127.0.0.1:0')
  expect(foreground).toMatchObject({ stdout: '', stderr: expect.stringMatching(/^bcastd: .*already.*\n$/) })
  expect(foreground.code).toBeGreaterThan(0)
  expect(await node.run('start', '--detach')).toMatchObject({ code: foreground.code, stderr: foreground.stderr })

  expect(String(await node.read(name))).toBe('still here')
  expect(await node.stop()).toMatchObject({ code: 0, stdout: expect.stringContaining(node.address) })
})

test('a node with the wrong secret learns nothing, and is told why', async () => {
  await using cluster = await startCluster(1)
  const { name } = await cluster.nodes[0].publish('members only')
  const outsider = await cluster.prepare({ env: { BCASTD_SECRET: 'ab'.repeat(32) } })
  await using _ = stopAfterwards(outsider)

  const refused = await outsider.run('start', '--detach', '--wait', '2s')
  expect(refused).toMatchObject({ code: 5, stdout: '', stderr: expect.stringMatching(/bcastd secret.*keeps trying/) })
  expect(await outsider.json('status')).toMatchObject({ ready: false, peers: 0 })
  expect((await outsider.run('get', name)).code).toBe(5)
  expect(await outsider.run('ls')).toMatchObject({ stdout: '', stderr: expect.stringContaining('has not joined') })
})

test('a joiner with no secret is told how to carry one over, and makes none', async () => {
  await using cluster = await startCluster(0, { env: { BCASTD_SECRET: '' } })
  const node = await cluster.prepare({ bootstrap: [`127.0.0.1:${await freePort()}`] })
  expect(await node.run('start', '--detach')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('bcastd secret'),
  })
  expect(existsSync(join(cluster.dir, 'xdg-config'))).toBe(false)
})

test('a member that is restarted without its secret does not found a cluster of its own', async () => {
  await using cluster = await startCluster(2)
  const [, member] = cluster.nodes
  await member.stop()
  await using _ = stopAfterwards(member)
  Object.assign(member.env, { BCASTD_SECRET: '', BCASTD_BOOTSTRAP: '' })
  const refused = { code: 2, stderr: expect.stringContaining('bcastd secret') }
  expect(await member.run('start', '--detach')).toMatchObject(refused)
})

test('a home too deep for a socket address works', async () => {
  await using cluster = await startCluster(0)
  const node = await cluster.prepare()
  const home = ['--home', join(cluster.dir, 'deep/'.repeat(30))]
  await using _ = stopAfterwards(node, ...home)
  const { peerId } = await node.json('start', '--detach', ...home)
  expect(await node.json('status', ...home)).toMatchObject({ peerId })
})
