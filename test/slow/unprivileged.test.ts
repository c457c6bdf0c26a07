import { execFileSync } from 'node:child_process'
import { readdir, rm, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import { readTree, sample, writeTree } from '../support/samples.ts'
import { flipByte, soon } from '../support/transfers.ts'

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
