import { execFileSync } from 'node:child_process'
import { statSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import { sample, scratch } from '../support/samples.ts'

/** Inodes of 128 bytes have no room for fractions of a second. Needs root. */
async function filesystemOfWholeSeconds() {
  const dir = await scratch()
  const [image, path] = [dir.join('image'), dir.join('mounted')]
  execFileSync('mkfs.ext4', ['-q', '-I', '128', image, '64M'], { stdio: 'ignore' })
  execFileSync('mount', ['-o', 'loop,X-mount.mkdir', image, path])
  return {
    path,
    async [Symbol.asyncDispose]() {
      execFileSync('umount', [path])
      await dir[Symbol.asyncDispose]()
    },
  }
}

test('a file that is rewritten during a publish is noticed where times are whole seconds', async () => {
  await using disk = await filesystemOfWholeSeconds()
  await using cluster = await startCluster(1)
  const client = await cluster.nodes[0].client()
  const file = `${disk.path}/file`
  const versions = [sample(6 * MIB, 1), sample(6 * MIB, 2)]
  await client.publish(Buffer.from('so that all is loaded'))

  // Just after a second has begun, so that the whole publish would fit in it.
  await sleep(1020 - (Date.now() % 1000))
  writeFileSync(file, versions[0])
  expect(statSync(file).ctimeMs % 1000).toBe(0)
  const rewrite = () => versions.length > 1 && writeFileSync(file, versions.pop()!, { flag: 'r+' })

  await expect(client.publish(file, { onProgress: rewrite })).rejects.toThrow(/changed while it was being read/)
  await expect(client.publish(file)).resolves.toMatchObject({ size: 6 * MIB })
})
