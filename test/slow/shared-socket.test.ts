import { execFile } from 'node:child_process'
import { chmod } from 'node:fs/promises'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { startCluster } from '../support/cluster.ts'

const NOBODY = 65534
const GROUP = 47_700

test.skipIf(process.getuid?.() !== 0)('a user of the group can fetch and read, and others can do nothing', async () => {
  await using cluster = await startCluster(1)
  const store = join(cluster.dir, 'store')
  const node = await cluster.add({ env: { BCASTD_STORE_DIR: store, BCASTD_SOCKET_GROUP: String(GROUP) } })
  await chmod(cluster.dir, 0o755)
  await cluster.nodes[0].publish('weights', '--tag', 'model')
  const shared = join(store, 'shared.sock')
  const as = async (gid: number, program: string, ...args: string[]) =>
    (await promisify(execFile)(program, args, { uid: NOBODY, gid, cwd: '/' })).stdout
  const curl = (gid: number, socket: string, method: string, path: string) =>
    as(gid, 'curl', '-sS', '--unix-socket', socket, '-X', method, `http://localhost/v1/${path}`)
  const cannotConnect = { code: 7 }

  expect(await curl(GROUP, shared, 'GET', 'broadcasts/model/content')).toBe('weights')
  const { path } = await node.json('path', 'model')
  expect(await as(GROUP, 'cat', path)).toBe('weights')

  expect(await curl(GROUP, shared, 'POST', 'stop')).toContain('"forbidden"')
  await expect(curl(GROUP, node.socket, 'GET', 'status')).rejects.toMatchObject(cannotConnect)
  await expect(as(GROUP, 'ls', node.home)).rejects.toThrow(/denied/)
  await expect(as(GROUP, 'rm', '-f', path)).rejects.toThrow(/denied/)

  await expect(curl(NOBODY, shared, 'GET', 'status')).rejects.toMatchObject(cannotConnect)
  await expect(as(NOBODY, 'cat', path)).rejects.toThrow(/denied/)
})
