import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { describe, expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { clientsOf, contentOf } from '../daemon/support.ts'
import { startCluster } from '../support/cluster.ts'
import { fingerprint, readTree, sample, writeTree } from '../support/samples.ts'
import { soon, unprotect } from '../support/transfers.ts'
import { smallFilesystem } from './small-filesystem.ts'

const manyFiles = (count: number, seed: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [index, `${seed} ${index}`]))

describe.skipIf(process.getuid?.() !== 0)('with the store on a disk of its own', () => {
  test('copies are evicted for their inodes, and a refusal names inodes', async () => {
    await using disk = await smallFilesystem('100m,nr_inodes=800')
    await using cluster = await startCluster([{}, { env: { BCASTD_STORE_DIR: disk.path } }])
    const [origin, receiver] = await clientsOf(cluster.nodes)
    const publish = async (count: number, seed: number) => {
      const source = await writeTree(join(cluster.dir, `version${seed}`), manyFiles(count, seed))
      return { source, name: (await origin.publish(source)).name }
    }

    for (let seed = 0; seed < 4; seed++) {
      const { source, name } = await publish(300, seed)
      const { path } = await receiver.get(name, { output: join(cluster.dir, `output${seed}`) })
      expect(await readTree(path)).toEqual(await readTree(source))
    }

    const { source, name } = await publish(900, 4)
    const refusal = { code: 'no-space', message: expect.stringMatching(/no inodes .* 9\d\d needed, \d+ free/) }
    await expect(receiver.path(name)).rejects.toMatchObject(refusal)
    await expect(receiver.publish(source)).rejects.toMatchObject(refusal)
    await cluster.nodes[1].restart()
  })

  test('a stream may fill most of it', async () => {
    await using disk = await smallFilesystem('40m')
    await using cluster = await startCluster([{ env: { BCASTD_STORE_DIR: disk.path } }])
    const client = await cluster.nodes[0].client()
    const bytes = sample(30 * MIB)

    const { name } = await client.publish(Readable.from([bytes]))

    expect(await contentOf(client, name)).toBe(fingerprint(bytes))
  })

  test('a filesystem that reports no size takes what it is given', async () => {
    await using disk = await smallFilesystem('0')
    await using cluster = await startCluster([{}, { env: { BCASTD_STORE_DIR: disk.path } }])
    const [origin, unbounded] = await clientsOf(cluster.nodes)

    expect(await contentOf(unbounded, (await origin.publish(sample(MIB))).name)).toBe(fingerprint(sample(MIB)))
    expect(await unbounded.publish(sample(10))).toMatchObject({ size: 10 })
  })

  test('a disk that is mounted late is taken back in', async () => {
    await using disk = await smallFilesystem('10m')
    await using cluster = await startCluster([{ env: { BCASTD_STORE_DIR: disk.path } }])
    const [node] = cluster.nodes
    const client = await node.client()
    const { name } = await client.publish(sample(MIB))
    await node.stop()

    execFileSync('mount', ['-t', 'tmpfs', 'cover', disk.path])
    await node.start().finally(() => execFileSync('umount', [disk.path]))

    expect(await contentOf(client, name)).toBe(fingerprint(sample(MIB)))
  })

  test.for(['conf', 'conf/settings'])("no repair changes what is mounted on a tree's %s", async (mounted) => {
    await using cluster = await startCluster(2)
    const [origin, holder] = await clientsOf(cluster.nodes)
    const source = await writeTree(join(cluster.dir, 'app'), { 'conf/settings': 'defaults' })
    const { name } = await origin.publish(source)
    const { path } = await holder.path(name)
    const mine = { 'conf/settings': 'my only copy', 'conf/more': 'mine' }
    const own = await writeTree(join(cluster.dir, 'mine'), mine)
    execFileSync('mount', ['--bind', join(own, mounted), join(path, mounted)])

    const outcome = await holder.path(name).catch((error) => error)
    execFileSync('umount', [join(path, mounted)])

    expect(await readTree(own)).toEqual(mine)
    expect(outcome).toMatchObject({ code: 'path', message: expect.stringContaining('unmount it') })
    expect(await readTree((await holder.path(name)).path)).toEqual(await readTree(source))
  })

  test('where file times count whole seconds, a write in the same second is still seen', async () => {
    await using disk = await smallFilesystem('40m')
    const [image, mounted] = [disk.join('image'), await writeTree(disk.join('mounted'), {})]
    execFileSync('mkfs.ext4', ['-q', '-I', '128', image, '16m'], { stdio: 'ignore' })
    execFileSync('mount', ['-o', 'loop', image, mounted])
    using _unmount = { [Symbol.dispose]: () => execFileSync('umount', [mounted]) }
    await using cluster = await startCluster([{}, { env: { BCASTD_STORE_DIR: mounted } }])
    const [origin, receiver] = await clientsOf(cluster.nodes)
    const { name } = await origin.publish(await writeTree(join(cluster.dir, 'tree'), { config: 'GOOD' }))
    await soon(() => Date.now() % 1000).toBeLessThan(200)

    writeFileSync(await unprotect(join((await receiver.path(name)).path, 'config')), 'EVIL')

    expect(await readTree((await receiver.path(name)).path)).toEqual({ config: 'GOOD' })
  })
})
