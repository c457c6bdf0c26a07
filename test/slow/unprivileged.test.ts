import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmod, open, readdir, readFile, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import { fingerprint, readTree, sample, writeTree } from '../support/samples.ts'
import { flipByte, SMALL_PIECES, soon, untilReceived } from '../support/transfers.ts'

const NOBODY = 65534

// Root ignores the read-only modes of stored files, so it cannot show that the daemon copes with them.
test.skipIf(process.getuid?.() !== 0)(
  'daemons without privileges publish, fetch, repair, evict and destroy',
  async () => {
    await using cluster = await startCluster(0)
    const origin = await cluster.prepare()
    const bootstrap = [`127.0.0.1:${origin.port}`]
    const receiver = await cluster.prepare({ bootstrap, env: { BCASTD_STORE_MAX_SIZE: '8MiB' } })
    const tree = { 'a/b': 'small', empty: '', run: { executable: '#!/bin/sh\n' }, link: { link: 'a/b' } }
    const first = await writeTree(join(origin.dir, 'first'), { ...tree, weights: sample(5 * MIB) })
    const second = await writeTree(join(origin.dir, 'second'), { ...tree, weights: sample(5 * MIB, 'second') })
    execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, cluster.dir])
    for (const node of cluster.nodes) {
      node.user = { uid: NOBODY, gid: NOBODY }
      await node.start()
    }

    const names = [(await origin.json('publish', first)).name, (await origin.json('publish', second)).name]
    expect(await readTree((await receiver.get(names[0])).path)).toEqual(await readTree(first))
    expect(await readTree((await receiver.json('path', names[1], '--only', 'a/b')).path)).toEqual({ 'a/b': 'small' })
    const { path } = await receiver.json('path', names[1])
    expect(receiver.log()).toContain('evicted a copy')
    expect(await stat(join(path, 'weights'))).toMatchObject({ uid: NOBODY, mode: 0o100444 })

    await flipByte(join(path, 'weights'), MIB)
    execFileSync('chmod', ['0444', join(path, 'weights')])
    await rm(join(path, 'run'))
    await receiver.restart()
    expect(await receiver.json('verify')).toMatchObject([{ repaired: true, error: null }])
    expect(await readTree(path)).toEqual(await readTree(second))

    names.push((await origin.json('publish', second)).name)
    for (const name of names) await origin.json('destroy', name)
    for (const { home } of cluster.nodes) {
      for (const shelf of ['copies', 'scratch']) await soon(() => readdir(join(home, 'store', shelf))).toEqual([])
    }
  },
)

const READER = 47_701
const GROUP = 47_700

async function addUnprivileged(cluster: TestCluster, env = {}) {
  const node = await cluster.prepare({ env })
  node.user = { uid: NOBODY, gid: GROUP }
  execFileSync('chown', ['-R', `${NOBODY}:${GROUP}`, cluster.dir])
  await chmod(cluster.dir, 0o755)
  await node.start()
  return node
}

describe.skipIf(process.getuid?.() !== 0)('beside a daemon without privileges', () => {
  const tree = { 'mod.py': 'x = 1', 'lib/util.py': 'y = 2' }

  test('its own user cannot change what path hands out', async () => {
    await using cluster = await startCluster(1)
    const { name } = await cluster.nodes[0].json('publish', await writeTree(join(cluster.dir, 'pkg'), tree))
    const node = await addUnprivileged(cluster)
    const { path } = await node.json('path', name)

    for (const change of ['touch new', 'mv mod.py old.py', 'rm -f lib/util.py', 'echo >> mod.py']) {
      expect(() => execFileSync('sh', ['-c', change], { cwd: path, ...node.user, stdio: 'pipe' })).toThrow(/denied/)
    }
  })

  test('a directory that root adds is set aside, and stops neither a destroy nor the next start', async () => {
    await using cluster = await startCluster(0)
    const source = await writeTree(join(cluster.dir, 'pkg'), tree)
    const node = await addUnprivileged(cluster)
    const { name } = await node.json('publish', source)
    const { path } = await node.json('path', name)
    const { ino } = await stat(join(path, 'mod.py'))
    const reader = await open(path)
    await writeTree(path, { '__pycache__/mod.pyc': 'compiled', 'lib/__pycache__/util.pyc': 'compiled' })

    expect(await readTree((await node.json('path', name)).path)).toEqual(tree)
    expect(await stat(join(path, 'mod.py'))).toMatchObject({ ino })
    expect(await stat(join(path, 'lib'))).toMatchObject({ mode: 0o40555 })
    expect(await readTree(`/proc/self/fd/${reader.fd}/`)).toMatchObject(tree)
    await reader.close()
    const [, movedTo] = /was moved to ([^"]+)/.exec(node.log())!
    expect(await readFile(join(movedTo, 'mod.pyc'), 'utf8')).toBe('compiled')

    await node.json('destroy', name)
    expect(node.log()).toContain('cannot remove all of')
    await node.restart()
    expect(await node.json('publish', source)).toMatchObject({ name: 'broadcast_1' })
  })

  test('what root has replaced, or made unreadable, is mended', async () => {
    await using cluster = await startCluster(1)
    const { name } = await cluster.nodes[0].json('publish', await writeTree(join(cluster.dir, 'pkg'), tree))
    const node = await addUnprivileged(cluster)
    const { path } = await node.json('path', name)

    for (const harm of [
      'chmod 0 mod.py',
      'rm mod.py; umask 077; echo x > mod.py',
      'rm -r lib; mkdir lib; touch lib/util.py',
    ]) {
      execFileSync('sh', ['-c', harm], { cwd: path })
      expect(await readTree((await node.json('path', name)).path)).toEqual(tree)
    }
  })

  test('another user of its group is never shut out of a file that is being written', async () => {
    await using cluster = await startCluster(1, { env: SMALL_PIECES })
    const bytes = sample(24 * MIB)
    const { name, digest } = await cluster.nodes[0].publish(bytes)
    const store = join(cluster.dir, 'store')
    const env = { BCASTD_STORE_DIR: store, BCASTD_SOCKET_GROUP: String(GROUP), BCASTD_LIMIT_DOWNLOAD: '8MB/s' }
    const node = await addUnprivileged(cluster, env)
    const file = join(store, 'copies', digest, 'data/sample.bin')
    const fetching = node.json('path', name)
    await untilReceived(node, MIB)
    await soon(() => stat(file).then(Boolean, () => false)).toBe(true)

    // It ends by itself only if it is refused.
    const opening = `for (;;) fs.closeSync(fs.openSync(process.argv[1]))`
    const reader = spawn(process.execPath, ['-e', opening, file], { uid: READER, gid: GROUP, cwd: '/' })
    const ended = once(reader, 'exit')
    await fetching.finally(() => reader.kill())

    expect(await ended).toEqual([null, 'SIGTERM'])
    expect(fingerprint(await readFile(file))).toBe(fingerprint(bytes))
  })
})
