import { execFileSync } from 'node:child_process'
import { readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import { sample } from '../support/samples.ts'
import { copyOf } from './support.ts'

const read = (path: string) => readFile(path, 'utf8').catch(() => '')

test('a follower flips its link, runs its command once a version, and catches up after being down', async () => {
  await using cluster = await startCluster(1)
  const origin = await cluster.nodes[0].client()
  const [link, journal] = [join(cluster.dir, 'live/model'), join(cluster.dir, 'journal')]
  const script = 'echo "$BCASTD_FOLLOW_TAG $(cat "$BCASTD_FOLLOW_LINK") ${BCASTD_SECRET-none} $1" >> "$0"'
  const exec = JSON.stringify(['sh', '-c', script, journal, '$HOME;*'])
  const node = await cluster.add({ config: `[[follow]]\ntag = "model"\nlink = "${link}"\nexec = ${exec}` })
  const follower = await node.client()
  const release = (text: string) => origin.publish(Buffer.from(text), { tag: 'model' })
  const ranFor = (...versions: string[]) =>
    expect.poll(() => read(journal)).toBe(versions.map((text) => `model ${text} none $HOME;*\n`).join(''))

  await release('one')
  await ranFor('one')
  await release('two')
  await ranFor('one', 'two')
  await node.stop()
  await release('three')
  await node.start()
  await ranFor('one', 'two', 'three')
  expect((await follower.list()).map(({ pins }) => pins)).toEqual([[], ['follow'], ['follow']])

  await rm(join(node.home, 'config.toml'))
  await node.restart()
  expect((await follower.list()).flatMap(({ pins }) => pins)).toEqual([])
})

test('a follower replaces nothing but a link, keeps trying, and drops a fetch for a version that is nearer', async () => {
  await using cluster = await startCluster(1)
  const origin = await cluster.nodes[0].client()
  const link = join(cluster.dir, 'model')
  await writeFile(link, 'mine')
  const config = `[[follow]]\ntag = "model"\nlink = "${link}"`
  const follower = await (await cluster.add({ config, env: { BCASTD_LIMIT_DOWNLOAD: '100kB/s' } })).client()

  await origin.publish(Buffer.from('one'), { tag: 'model' })
  await expect(origin.rollout('model', { wait: true })).rejects.toThrow(/not a symbolic link/)
  expect(await read(link)).toBe('mine')
  await rm(link)
  await expect.poll(() => read(link)).toBe('one')

  const slow = await origin.publish(sample(16 * MIB), { tag: 'model' })
  await expect.poll(async () => (await copyOf(follower, slow.name))?.heldBytes).toBeGreaterThan(0)
  expect(await read(link)).toBe('one')
  await origin.publish(Buffer.from('three'), { tag: 'model' })
  await origin.rollout('model', { wait: true })
  expect(await read(link)).toBe('three')
  expect(await copyOf(follower, slow.name)).toMatchObject({ held: false, pins: [] })
})

test('a command that cannot start for lack of descriptors fails, and does not end the process', () => {
  const script = `
    import { openSync } from 'node:fs'
    import { runHook } from './src/daemon/fleet/run-hook.ts'
    const { stdout } = process
    try { for (;;) openSync('/dev/null') } catch {}
    await runHook(['true'], {}).catch(({ code }) => stdout.write(code))`
  const node = [process.execPath, '--import', 'tsx', '--input-type=module', '--eval', script]
  expect(String(execFileSync('sh', ['-c', 'ulimit -n 256 && exec "$@"', 'sh', ...node]))).toBe('EMFILE')
})
