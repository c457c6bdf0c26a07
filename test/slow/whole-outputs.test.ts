import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import type { Running } from '../support/command.ts'
import type { TestNode } from '../support/node.ts'
import { readTree, scratch, type Tree, writeTree } from '../support/samples.ts'

let cluster: TestCluster
let node: TestNode
beforeAll(async () => {
  cluster = await startCluster(1)
  node = cluster.nodes[0]
})
afterAll(() => cluster[Symbol.asyncDispose]())

async function publish(tree: Tree): Promise<string> {
  await using dir = await scratch()
  return (await node.json('publish', await writeTree(dir.join('tree'), tree))).name
}

describe('while an empty directory is filled', () => {
  const FILES = 20_000
  let name: string
  beforeAll(async () => {
    name = await publish(Object.fromEntries(Array.from({ length: FILES }, (_, file) => [`f${file}`, 'x'])))
  }, 300_000)

  const countIn = (output: string) => fs.readdirSync(output).filter((file) => file.startsWith('f')).length

  /** Returns the command stopped, with some of its files moved in. */
  async function catchMoving(output: string): Promise<Running> {
    const get = node.spawn('get', name, '-o', output)
    await expect.poll(() => fs.existsSync(join(output, 'f0')), { interval: 1, timeout: 300_000 }).toBe(true)
    get.kill('SIGSTOP')
    expect(countIn(output)).toBeLessThan(FILES)
    return get
  }

  test('a signal and a Ctrl-C, which waits for no clean-up, leave all of it', async () => {
    await using dir = await scratch()
    const get = await catchMoving(dir.path)
    get.kill('SIGHUP')
    get.kill('SIGCONT')
    const impatience = setInterval(() => get.kill('SIGINT'), 5)
    await get.finished.finally(() => clearInterval(impatience))
    expect(countIn(dir.path)).toBe(FILES)

    await node.get(name, '-o', dir.path)
    expect(fs.readdirSync(dir.path)).toHaveLength(FILES)
  })

  test('after a kill, the same command finishes the job', async () => {
    await using dir = await scratch()
    const get = await catchMoving(dir.path)
    get.kill('SIGKILL')
    await get.finished

    await node.get(name, '-o', dir.path)
    expect([countIn(dir.path), fs.readdirSync(dir.path).length]).toEqual([FILES, FILES])
  })
})

describe.skipIf(process.getuid?.() !== 0)('force leaves all as it was', () => {
  const old = { a: 'old', b: null, c: 'old', d: { link: 'a' }, 'my shards/weights': 'old', z: 'old' }
  const fresh = { a: 'new', added: 'new', b: 'new', 'c/inner': 'new', d: 'new', 'my shards/weights': 'new', z: 'new' }
  const mount = (path: string) => execFileSync('mount', ['--bind', path, path])
  const unmount = (path: string) => execFileSync('umount', [path])
  const chattr = (change: string) => (path: string) => execFileSync('chattr', [change, path])

  test.each([
    ['a mounted directory', 'my shards', 'is a mount point', mount, unmount],
    ['a mounted file', 'z', 'is a mount point', mount, unmount],
    ['a file that turns out to be immutable', 'z', 'operation not permitted', chattr('+i'), chattr('-i')],
  ])('over %s', async (_, entry, reason, block, unblock) => {
    await using dir = await scratch()
    const name = await publish(fresh)
    await writeTree(dir.path, old)

    block(dir.join(entry))
    const refused = await node.run('get', name, '-o', dir.path, '--force').finally(() => unblock(dir.join(entry)))

    expect(await readTree(dir.path)).toEqual(old)
    expect(refused).toMatchObject({ code: 7, stderr: expect.stringMatching(`/${entry}":? ${reason}`) })
    await node.get(name, '-o', dir.path, '--force')
    expect(await readTree(dir.path)).toEqual(fresh)
  })
})
