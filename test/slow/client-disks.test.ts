import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import { fingerprint, readTree, sample, writeTree } from '../support/samples.ts'
import { smallFilesystem } from './small-filesystem.ts'

test('200,000 small files with long names arrive identical', async () => {
  await using cluster = await startCluster(2)
  const [origin, receiver] = cluster.nodes
  const source = join(origin.dir, 'many')
  for (let file = 0; file < 200_000; file++) {
    const directory = join(source, String(Math.floor(file / 1000)))
    if (file % 1000 === 0) fs.mkdirSync(directory, { recursive: true })
    fs.writeFileSync(join(directory, String(file).padEnd(200, '-name')), `${file}\n`.repeat(file % 50))
  }

  const { path } = await receiver.get((await origin.json('publish', source)).name)

  expect(spawnSync('diff', ['-rq', source, path], { encoding: 'utf8' })).toMatchObject({ status: 0, stdout: '' })
})

describe.skipIf(process.getuid?.() !== 0)('on another filesystem than the store', () => {
  test('a mount point is filled in place, with nothing left over', async () => {
    await using cluster = await startCluster(1)
    await using disk = await smallFilesystem('16m')
    const [node] = cluster.nodes
    const source = await writeTree(join(node.dir, 'model'), { 'a/b': 'small', weights: sample(5 * MIB) })

    await node.get((await node.json('publish', source)).name, '-o', disk.path)

    expect(await readTree(disk.path)).toEqual(await readTree(source))
  })

  test('an output that does not fit is refused before the transfer, and works once there is room', async () => {
    await using cluster = await startCluster(2)
    await using disk = await smallFilesystem('8m')
    const [origin, receiver] = cluster.nodes
    const { name } = await origin.publish(sample(5 * MIB))
    fs.writeFileSync(disk.join('ballast'), sample(4 * MIB))

    const refused = await receiver.run('get', name, '-o', disk.path)
    expect(refused).toMatchObject({ code: 6, stderr: expect.stringContaining('5 MiB needed, 4 MiB free') })
    expect((await receiver.status()).receivedBytes).toBeLessThan(1000)

    fs.rmSync(disk.join('ballast'))
    await receiver.get(name, '-o', disk.path)
    expect(await readTree(disk.path)).toEqual({ 'sample.bin': fingerprint(sample(5 * MIB)) })
  })

  test.each([
    ['blocks', '1m', /MiB needed, 1 MiB free/],
    ['inodes', '16m,nr_inodes=100', /501 inodes needed, \d+ inodes free/],
  ])('tiny files that need more %s than there are, are refused before they are written', async (_, size, message) => {
    await using cluster = await startCluster(1)
    await using disk = await smallFilesystem(size)
    const [node] = cluster.nodes
    const tiny = Object.fromEntries(Array.from({ length: 500 }, (_, file) => [file, 'x']))
    const { name } = await node.json('publish', await writeTree(join(node.dir, 'tiny'), tiny))

    const refused = await node.run('get', name, '-o', disk.path)

    expect(refused).toMatchObject({ code: 6, stderr: expect.stringMatching(message) })
    expect(fs.readdirSync(disk.path)).toEqual([])
  })

  test('a disk that fills during a get is left with no partial output', async () => {
    await using cluster = await startCluster(1)
    await using disk = await smallFilesystem('8m')
    const client = await cluster.nodes[0].client()
    const { name } = await client.publish(sample(5 * MIB))
    const onProgress = () => fs.writeFileSync(disk.join('ballast'), sample(4 * MIB))

    await expect(client.get(name, { output: disk.path, onProgress })).rejects.toMatchObject({ code: 'no-space' })

    expect(fs.readdirSync(disk.path)).toEqual(['ballast'])
  })
})

describe.skipIf(process.getuid?.() !== 0)('on the same filesystem as the store', () => {
  const slowlyInto = (dir: string) => ({ BCASTD_STORE_DIR: dir, BCASTD_LIMIT_DOWNLOAD: '8MiB/s' })

  test('an output that would fit only without the stored copy is refused early', async () => {
    await using disk = await smallFilesystem('48m')
    await using cluster = await startCluster([{}, { env: slowlyInto(disk.join('store')) }])
    const [origin, receiver] = cluster.nodes
    const { name } = await origin.publish(sample(32 * MIB))

    const refused = await receiver.run('get', name, '-o', disk.path)

    expect(refused).toMatchObject({ code: 6, stderr: expect.stringContaining('for the output and the store') })
    expect((await receiver.status()).receivedBytes).toBeLessThan(16 * MIB)
    expect(fs.readdirSync(disk.path)).toEqual(['store'])
  })

  test('a store that evicts as much as it takes in leaves the room to the output', async () => {
    await using disk = await smallFilesystem('40m')
    const env = { ...slowlyInto(disk.join('store')), BCASTD_STORE_MAX_SIZE: '20MiB' }
    await using cluster = await startCluster([{}, { env }])
    const [origin, receiver] = cluster.nodes
    await receiver.read((await origin.publish(sample(16 * MIB, 'old'))).name)

    const { path } = await receiver.get((await origin.publish(sample(16 * MIB))).name, '-o', disk.path)

    expect(fingerprint(fs.readFileSync(path))).toBe(fingerprint(sample(16 * MIB)))
  })
})
