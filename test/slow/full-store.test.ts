import fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { contentOf } from '../daemon/support.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, sample, type Scratch } from '../support/samples.ts'
import { outputsOf, receivedBy, soon, untilReceived } from '../support/transfers.ts'
import { smallFilesystem } from './small-filesystem.ts'

const bytes = sample(12 * MIB)
const noSpace = { code: 6, stdout: '', stderr: expect.stringMatching(/no space on the disk .* needed, .* free/) }

/** The whole home is on the disk, so the index and the catalog run out of room with the store. */
async function addNodeOn(cluster: TestCluster, disk: Scratch, env = {}): Promise<TestNode> {
  const node = await cluster.prepare({ env })
  fs.symlinkSync(disk.path, node.home)
  fs.chmodSync(disk.path, 0o700)
  await node.start()
  return node
}

/** Takes every free byte, until the result is called. */
function fill(disk: Scratch): () => void {
  const ballast = disk.join('ballast')
  expect(() => fs.writeFileSync(ballast, Buffer.alloc(64 * MIB))).toThrow('ENOSPC')
  return () => fs.rmSync(ballast)
}

describe.skipIf(process.getuid?.() !== 0)('with the home on a small disk', () => {
  test('what cannot fit is refused before any transfer, and works once there is room', async () => {
    await using disk = await smallFilesystem('32m')
    await using cluster = await startCluster(1)
    const node = await addNodeOn(cluster, disk)
    const source = join(cluster.dir, 'source.bin')
    fs.writeFileSync(source, sample(12 * MIB, 'own'))
    const { name } = await cluster.nodes[0].publish(bytes)
    fs.writeFileSync(disk.join('ballast'), Buffer.alloc(20 * MIB))

    expect(await node.run('get', name)).toMatchObject(noSpace)
    expect(await node.run('publish', source)).toMatchObject(noSpace)
    expect(await receivedBy(node)).toBeLessThan(1000)
    expect(await outputsOf(node)).toEqual([])

    fs.rmSync(disk.join('ballast'))
    expect(fingerprint(await node.read(name))).toBe(fingerprint(bytes))
    expect((await node.json('publish', source)).name).toBe('broadcast_1')
  })

  test('a disk that fills during a get fails it cleanly, and the next get resumes', async () => {
    await using disk = await smallFilesystem('32m')
    await using cluster = await startCluster(1)
    const node = await addNodeOn(cluster, disk, { BCASTD_LIMIT_DOWNLOAD: '6MiB/s' })
    const { name } = await cluster.nodes[0].publish(bytes)
    const get = node.run('get', name)
    await untilReceived(node, 4 * MIB)

    const free = fill(disk)
    expect(await get).toMatchObject(noSpace)
    expect(await outputsOf(node)).toEqual([])

    free()
    const { path, reusedBytes } = await node.get(name)
    expect(fingerprint(fs.readFileSync(path))).toBe(fingerprint(bytes))
    expect(reusedBytes).toBeGreaterThan(2 * MIB)
  })

  test('a disk that fills during a publish fails it cleanly, and uses up no name', async () => {
    await using disk = await smallFilesystem('32m')
    await using cluster = await startCluster(0)
    const node = await addNodeOn(cluster, disk)
    const scratch = disk.join('store', 'scratch')
    const publish = node.spawn('publish', '-')
    publish.stdin.write(bytes.subarray(0, 4 * MIB))
    await soon(() => fs.readdirSync(scratch)).toHaveLength(1)

    const free = fill(disk)
    publish.stdin.end(bytes.subarray(4 * MIB))
    expect(await publish.finished).toMatchObject(noSpace)
    await soon(() => fs.readdirSync(scratch)).toEqual([])

    free()
    expect((await node.publish(bytes)).name).toBe('broadcast_0')
  })

  test('after the database has met a full disk, what is published still survives a crash', async () => {
    await using disk = await smallFilesystem('32m')
    await using cluster = await startCluster(1)
    const node = await addNodeOn(cluster, disk)
    const [other, client] = [await cluster.nodes[0].client(), await node.client()]
    const before = await client.publish(sample(MIB, 'before'))

    const free = fill(disk)
    for (let seed = 0; seed < 30; seed++) await other.publish(sample(100, seed)).catch(() => {})
    expect(await contentOf(client, before.name)).toBe(fingerprint(sample(MIB, 'before')))
    free()
    const after = await client.publish(sample(MIB, 'after'))
    await cluster.nodes[0].kill()
    await node.kill()
    await node.start({ ready: false })

    expect(await contentOf(client, before.name)).toBe(fingerprint(sample(MIB, 'before')))
    expect(await contentOf(client, after.name)).toBe(fingerprint(sample(MIB, 'after')))
  })
})
