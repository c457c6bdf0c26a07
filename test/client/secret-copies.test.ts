import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call } from '../daemon/support.ts'
import { startCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { readTree, sample, type Tree, writeTree } from '../support/samples.ts'

const innocent: Tree = { 'config.toml': 'zone = "a"', checksum: `${sample(32).toString('hex')}\n` }

const copiesOf = (secret: string, { home }: TestNode): Tree => ({
  secret: `${secret}\n`,
  'secret.txt': `${secret.toUpperCase()}\r\n`,
  env: `BCASTD_ZONE=a\nBCASTD_SECRET=${secret}\n`,
  link: { link: 'secret' },
  'key.bak': readFileSync(join(home, 'identity.json')),
})

async function expectLeftOut(publisher: TestNode, reader: TestNode, copies: Tree, ...flags: string[]) {
  await writeTree(join(publisher.dir, 'etc'), { ...innocent, ...copies })
  const { code, stdout, stderr } = await publisher.run('publish', 'etc', ...flags)
  expect(code, stderr).toBe(0)
  expect(await readTree((await reader.json('path', stdout.trim())).path)).toEqual(innocent)
  for (const name of Object.keys(copies)) expect(stderr).toContain(`left out "etc/${name}"`)
}

test.each(['a variable', 'a credential'])(
  'copies are left out when only the daemon has the secret, by %s',
  async (way) => {
    await using cluster = await startCluster(0)
    const credentials = await writeTree(join(cluster.dir, 'credentials'), { secret: cluster.secret })
    const byFile = { BCASTD_SECRET: undefined, BCASTD_SECRET_FILE: join(credentials, 'secret') }
    const node = await cluster.add({ env: way === 'a credential' ? byFile : {} })
    Object.assign(node.env, { BCASTD_SECRET: undefined, BCASTD_SECRET_FILE: undefined })

    await expectLeftOut(node, node, copiesOf(cluster.secret, node))
  },
)

test("a temporary node leaves out the secret that its settings name, and another node's key", async () => {
  await using cluster = await startCluster(1)
  const [member] = cluster.nodes
  const job = await cluster.prepare({ env: { BCASTD_SECRET: undefined }, config: 'secret_file = "../work/etc/secret"' })

  await expectLeftOut(job, member, copiesOf(cluster.secret, member), '--bootstrap', member.address)
})

test("the publisher's own secret for another cluster is left out too", async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  node.env.BCASTD_SECRET = sample(32, 'other').toString('hex')

  await expectLeftOut(node, node, { secret: node.env.BCASTD_SECRET })
})

test('a copy is refused as the path, through a pipe and as an upload', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  await writeTree(node.dir, copiesOf(cluster.secret, node))
  const refused = { code: 7, stderr: expect.stringContaining('never published') }

  for (const name of ['secret', 'key.bak']) {
    expect(await node.run('publish', name)).toMatchObject(refused)
    const content = readFileSync(join(node.dir, name))
    const piped = node.spawn('publish', '-')
    piped.stdin.end(content)
    expect(await piped.finished).toMatchObject(refused)
    expect((await call(node.socket, 'POST /v1/broadcasts', content)).status).toBe(422)
  }
  expect(await node.json('ls')).toEqual([])
})

test('fingerprints are not the secret, and go only to an owner who asks', async () => {
  await using cluster = await startCluster(0)
  const store = join(cluster.dir, 'store')
  const node = await cluster.add({ env: { BCASTD_STORE_DIR: store, BCASTD_SOCKET_GROUP: `${process.getgid!()}` } })
  const request = 'GET /v1/status?fingerprints=true'

  const owners = await call(node.socket, request)
  expect(owners.json().secretFingerprints).toHaveLength(1)
  expect(owners.text).not.toContain(cluster.secret)
  expect((await call(join(store, 'shared.sock'), request)).json()).not.toHaveProperty('secretFingerprints')
  expect(await node.json('status')).not.toHaveProperty('secretFingerprints')
})
