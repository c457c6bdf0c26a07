import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import { readTree, sample, scratch, writeTree } from '../support/samples.ts'

const freeBytes = (path: string) => fs.statfsSync(path).bavail * fs.statfsSync(path).bsize

/** Two nodes, the second with its store on a filesystem that can clone, and a tree that the first has published. */
async function setUp() {
  const dir = await scratch()
  const [image, disk] = [dir.join('image'), dir.join('disk')]
  execFileSync('mkfs.xfs', ['-q', '-m', 'reflink=1', '-d', `file,name=${image},size=320m`])
  execFileSync('mount', ['--mkdir', '-o', 'loop', image, disk])
  const cluster = await startCluster([{}, { env: { BCASTD_STORE_DIR: join(disk, 'store') } }])
  const tree = { large: sample(40 * MIB), medium: { executable: sample(2 * MIB + 1, 1) }, small: 'small' }
  const source = await writeTree(dir.join('tree'), tree)
  return {
    disk,
    name: (await cluster.nodes[0].json('publish', source)).name,
    right: await readTree(source),
    client: await cluster.nodes[1].client(),
    async [Symbol.asyncDispose]() {
      await cluster[Symbol.asyncDispose]()
      execFileSync('umount', [disk])
      await dir[Symbol.asyncDispose]()
    },
  }
}

describe.skipIf(process.getuid?.() !== 0 || spawnSync('mkfs.xfs', ['-V']).error)('where files can be cloned', () => {
  test('an output needs no room for its large files', async () => {
    await using world = await setUp()
    const { client, disk, name, right } = world
    expect(await readTree((await client.get(name, { output: join(disk, 'first') })).path)).toEqual(right)
    execFileSync('fallocate', ['-l', String(freeBytes(disk) - 20 * MIB), join(disk, 'ballast')])
    expect(await readTree((await client.get(name, { output: join(disk, 'second') })).path)).toEqual(right)
  })

  test.each<[string, string, (path: string) => void]>([
    ['changed', 'large', (path) => fs.writeFileSync(path, 'junk', { flag: 'r+' })],
    ['changed', 'medium', (path) => fs.writeFileSync(path, 'junk', { flag: 'r+' })],
    ['appended to', 'large', (path) => fs.appendFileSync(path, 'junk')],
    ['cut short', 'large', (path) => fs.truncateSync(path, 30 * MIB)],
    ['deleted', 'large', (path) => fs.rmSync(path)],
  ])('the output is right if a stored file is %s just before it is cloned: %s', async (_, file, harm) => {
    await using world = await setUp()
    const { client, disk, name, right } = world
    const victims = [join((await client.path(name)).path, file)]
    const onProgress = () => victims.splice(0).forEach(harm)

    const { path } = await client.get(name, { output: join(disk, 'copy'), onProgress })

    expect(victims).toEqual([])
    expect(await readTree(path)).toEqual(right)
  })
})
