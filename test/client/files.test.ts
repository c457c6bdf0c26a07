import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { DEFAULT_PIECE_SIZE, MIB } from '../../src/content/limits.ts'
import type { Cluster } from '../../src/index.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import { AWKWARD_SIZES, fingerprint, readTree, sample, scratch, type Tree, writeTree } from '../support/samples.ts'
import { soon } from '../support/transfers.ts'

let cluster: TestCluster
let origin: Cluster
let receiver: Cluster
beforeAll(async () => {
  cluster = await startCluster(2)
  origin = await cluster.nodes[0]!.client()
  receiver = await cluster.nodes[1]!.client()
})
afterAll(() => cluster[Symbol.asyncDispose]())

async function publishTree(tree: Tree): Promise<string> {
  await using dir = await scratch()
  return (await origin.publish(await writeTree(dir.join('model'), tree))).name
}

const publishFile = async (content: string | Buffer) =>
  (await origin.publish(Buffer.from(content), { filename: 'file' })).name
const received = async () => (await receiver.status()).receivedBytes
const IN_THE_WAY = { code: 'path' }

describe('what arrives', () => {
  const repeated = Buffer.alloc(3 * DEFAULT_PIECE_SIZE, 1)
  const files = [...AWKWARD_SIZES.map((size) => sample(size, size)), repeated]
  test.each(files.map((bytes) => [bytes.length, bytes] as const))('a file of %i bytes', async (_, bytes) => {
    await using dir = await scratch()
    await writeFile(dir.join('source'), bytes)
    const { name } = await origin.publish(dir.join('source'))
    await writeFile(dir.join('source'), 'a later change alters nothing')

    const { path } = await receiver.get(name, { output: dir.join('copy') })

    expect(fingerprint(await readFile(path))).toBe(fingerprint(bytes))
    expect(fingerprint(await buffer(receiver.read(name)))).toBe(fingerprint(bytes))
    expect(fs.readdirSync(dir.path)).toEqual(['copy', 'source'])
  })

  test.each<Tree>([
    {},
    { '.a': 'x', 'b/c': { executable: 'y' }, d: '', e: null, f: { link: 'b' }, g: sample(5 * MIB) },
  ])('directory %#', async (tree) => {
    await using dir = await scratch()
    await receiver.get(await publishTree(tree), { output: dir.join('copy') })
    expect(await readTree(dir.join('copy'))).toEqual(await readTree(await writeTree(dir.join('source'), tree)))
  })

  test('names that are not UTF-8', async () => {
    await using dir = await scratch()
    const odd = (directory: string) =>
      Buffer.concat([Buffer.from(dir.join(directory)), Buffer.from('/\xff\n', 'latin1')])
    fs.mkdirSync(dir.join('source'))
    fs.writeFileSync(odd('source'), 'odd')
    await receiver.get((await origin.publish(dir.join('source'))).name, { output: dir.join('copy') })
    expect(fs.readFileSync(odd('copy'), 'utf8')).toBe('odd')
  })

  test("the caller's umask applies to the output, and not to the store", async () => {
    await using dir = await scratch()
    const umask = process.umask(0o027)
    const name = await publishTree({ 'a/plain': 'x', 'a/tool': { executable: 'y' } })
    await receiver.get(name, { output: dir.join('copy') }).finally(() => process.umask(umask))
    const modes = (root: string) => ['a', 'a/plain', 'a/tool'].map((path) => fs.statSync(join(root, path)).mode & 0o777)
    expect(modes(dir.join('copy'))).toEqual([0o750, 0o640, 0o750])
    expect(modes((await origin.path(name)).path)).toEqual([0o555, 0o444, 0o555])
  })

  test('only the files that a pattern picks', async () => {
    await using dir = await scratch()
    const name = await publishTree({ 'a.json': 'a', 'b/c.json': 'c', 'd.txt': 'd', weights: sample(8 * MIB, 'only') })
    const options = { output: dir.join('copy'), only: ['*.json'] }

    expect((await receiver.get(name, options)).fetchedBytes).toBeLessThan(MIB)
    await receiver.get(name, options)

    expect(await readTree(options.output)).toEqual({ 'a.json': 'a', 'b/c.json': 'c' })
    await writeFile(dir.join('copy/a.json'), 'z')
    await expect(receiver.get(name, options)).rejects.toMatchObject(IN_THE_WAY)
    expect(String(await buffer(receiver.read(name, { only: ['d.txt'] })))).toBe('d')
    await expect(buffer(receiver.read(name, options))).rejects.toThrow(/match 2 files/)
  })
})

describe('publishing', () => {
  test('a pipe is streamed', async () => {
    await using dir = await scratch()
    execFileSync('mkfifo', [dir.join('pipe')])
    const [{ name }] = await Promise.all([origin.publish(dir.join('pipe')), writeFile(dir.join('pipe'), sample(MIB))])
    expect(fingerprint(await buffer(receiver.read(name)))).toBe(fingerprint(sample(MIB)))
  })

  test('neither a refused tree nor a stream that fails uses up a name', async () => {
    const failure = Object.assign(new Error('the source broke'), { code: 'ECONNRESET' })
    async function* broken() {
      yield sample(MIB)
      throw failure
    }
    const before = Number((await publishFile('before')).split('_')[1])
    await expect(publishTree({ a: { link: 'gone' } })).rejects.toMatchObject({ code: 'path' })
    await expect(origin.publish(broken())).rejects.toBe(failure)
    expect(await publishFile('after')).toBe(`broadcast_${before + 1}`)
  })

  test("a directory is published without the node's home", async () => {
    const { dir, home } = cluster.nodes[0]!
    await writeFile(join(dir, 'note'), 'public')
    const notices: string[] = []
    const { name } = await origin.publish(join(home, '..'), { onNotice: (notice) => notices.push(notice) })
    expect(await readTree((await receiver.path(name)).path)).toEqual({ 'work/note': 'public' })
    expect(notices).toEqual([expect.stringContaining(home)])
  })

  test('what path handed out can be published again', async () => {
    const first = await receiver.path(await publishTree({ a: 'again' }))
    expect((await receiver.publish(first.path)).digest).toBe(first.digest)
  })
})

describe('what is in the way', () => {
  test('a different file stays intact and a retry downloads nothing, and the same file is a success', async () => {
    await using dir = await scratch()
    const bytes = sample(2 * MIB, 'in the way')
    const name = await publishFile(bytes)

    await writeFile(dir.join('file'), Buffer.alloc(bytes.length))
    await expect(receiver.get(name, { output: dir.path })).rejects.toMatchObject(IN_THE_WAY)
    expect(await readTree(dir.path)).toEqual({ file: fingerprint(Buffer.alloc(bytes.length)) })

    const before = await received()
    expect(await receiver.get(name, { output: dir.path, force: true })).toMatchObject({ fetchedBytes: 0 })
    expect(await readTree(dir.path)).toEqual({ file: fingerprint(bytes) })
    expect(await receiver.get(name, { output: dir.path })).toMatchObject({ path: dir.join('file'), fetchedBytes: 0 })
    expect(await received()).toBe(before)
  })

  test('a file that the caller names is replaced', async () => {
    await using dir = await scratch()
    await writeTree(dir.path, { old: 'old' })
    await receiver.get(await publishFile('new'), { output: dir.join('old') })
    expect(await readTree(dir.path)).toEqual({ old: 'new' })
  })

  test('a FIFO is written to', async () => {
    await using dir = await scratch()
    execFileSync('mkfifo', [dir.join('pipe')])
    const name = await publishFile('poured')
    const [text] = await Promise.all([
      readFile(dir.join('pipe'), 'utf8'),
      receiver.get(name, { output: dir.join('pipe') }),
    ])
    expect([text, fs.statSync(dir.join('pipe')).isFIFO()]).toEqual(['poured', true])
  })

  test('an empty directory is filled in place, and one that is not empty is refused', async () => {
    await using dir = await scratch()
    const [name, { ino }] = [await publishTree({ 'a/b': 'x' }), fs.statSync(dir.path)]
    await receiver.get(name, { output: dir.path })
    await receiver.get(name, { output: dir.path })
    expect([await readTree(dir.path), fs.statSync(dir.path).ino]).toEqual([{ 'a/b': 'x' }, ino])

    await writeFile(dir.join('a/mine'), '')
    await expect(receiver.get(name, { output: dir.path })).rejects.toThrow(/is not empty: use --force/)
  })

  test('a part of the same content is completed, unless any of it differs', async () => {
    await using dir = await scratch()
    const tree = { a: 'one', 'b/c': 'two', d: 'three', e: { link: 'a' } }
    const name = await publishTree(tree)
    await writeTree(dir.path, { a: 'one', 'b/c': 'TWO' })
    await expect(receiver.get(name, { output: dir.path })).rejects.toMatchObject(IN_THE_WAY)
    await expect(receiver.get(name, { output: dir.path, only: ['d'] })).rejects.toMatchObject(IN_THE_WAY)
    expect(await readTree(dir.path)).toEqual({ a: 'one', 'b/c': 'TWO' })

    await writeFile(dir.join('b/c'), 'two')
    await receiver.get(name, { output: dir.path })
    expect(await readTree(dir.path)).toEqual(tree)
  })

  test.each(['lost+found', '.bcastd-partial-x'])('what the user keeps in %s is not overwritten', async (directory) => {
    await using dir = await scratch()
    const [name, mine] = [await publishTree({ [`${directory}/k`]: 'theirs' }), { [`${directory}/k`]: 'my own' }]
    await expect(receiver.get(name, { output: await writeTree(dir.path, mine) })).rejects.toMatchObject(IN_THE_WAY)
    expect(await readTree(dir.path)).toEqual(mine)
  })

  test.each<Tree>([{ a: 'x' }, { 'lost+found/k': 'x' }])('an empty lost+found is no obstacle to %j', async (tree) => {
    await using dir = await scratch()
    await receiver.get(await publishTree(tree), { output: await writeTree(dir.path, { 'lost+found': null }) })
    expect(await readTree(dir.path)).toMatchObject(tree)
  })

  test('force overwrites only its own paths, never through a link, and lists what it left', async () => {
    await using dir = await scratch()
    const outside = { 'outside/file': 'safe' }
    const links = { 'out/a': { link: '../outside' }, 'out/b': { link: '../outside/file' } }
    await writeTree(dir.path, { ...outside, ...links, 'out/c/file': 'old', 'out/c/mine': 'mine', 'out/d': null })
    const name = await publishTree({ 'a/file': '1', b: '2', 'c/file': '3', d: '4' })
    const notices: string[] = []

    await receiver.get(name, { output: dir.join('out'), force: true, onNotice: (notice) => notices.push(notice) })

    const written = { 'out/a/file': '1', 'out/b': '2', 'out/c/file': '3', 'out/d': '4' }
    expect(await readTree(dir.path)).toEqual({ ...outside, ...written, 'out/c/mine': 'mine' })
    expect(notices).toEqual([expect.stringContaining('out/c/mine')])
  })

  test('force does not delete a directory with files in it', async () => {
    await using dir = await scratch()
    const before = { a: 'old', 'b/mine': 'mine' }
    const [name, output] = [await publishTree({ a: 'new', b: 'new' }), await writeTree(dir.path, before)]
    await expect(receiver.get(name, { output, force: true })).rejects.toMatchObject(IN_THE_WAY)
    expect(await readTree(output)).toEqual(before)
  })

  test('two gets to one path both succeed', async () => {
    await using dir = await scratch()
    const name = await publishTree({ a: sample(MIB, 'twice') })
    await Promise.all([1, 2].map(() => receiver.get(name, { output: dir.join('copy') })))
    expect(await readTree(dir.path)).toEqual({ 'copy/a': fingerprint(sample(MIB, 'twice')) })
  })

  test.each(['missing/file', 'missing/'])('%s cannot be an output', async (output) => {
    await using dir = await scratch()
    const get = receiver.get(await publishFile('x'), { output: dir.join(output) })
    await expect(get).rejects.toMatchObject({ code: 'path', message: expect.stringContaining(output) })
  })
})

describe('what another get has left', () => {
  test('goes if it was killed, and stays while it runs', async () => {
    await using dir = await scratch()
    const [large, small] = [await publishFile(sample(32 * MIB, 'slow')), await publishFile('small')]
    const slow = await cluster.add({ env: { BCASTD_LIMIT_DOWNLOAD: '100kB/s' } })
    const other = slow.spawn('get', large, '-o', dir.join('large'))
    await soon(() => fs.readdirSync(dir.path)).toHaveLength(1)

    await receiver.get(small, { output: dir.join('first') })
    expect(fs.readdirSync(dir.path)).toEqual([expect.stringContaining('.bcastd-partial-'), 'first'])

    other.kill('SIGKILL')
    await other.finished
    await receiver.get(small, { output: dir.join('second') })
    expect(fs.readdirSync(dir.path)).toEqual(['first', 'second'])
  })

  test('stays if it is part of the broadcast', async () => {
    await using dir = await scratch()
    const tree = { '.bcastd-partial-old/output': 'x' }
    const name = await publishTree(tree)
    await receiver.get(name, { output: dir.path })
    fs.utimesSync(dir.join('.bcastd-partial-old'), 0, 0)
    await receiver.get(name, { output: dir.path })
    expect(await readTree(dir.path)).toEqual(tree)
  })

  test('goes after an hour of silence if it comes from another machine', async () => {
    await using dir = await scratch()
    await writeTree(dir.path, { '.bcastd-partial-old/output': 'x', '.bcastd-partial-recent/output': 'x' })
    const twoHoursAgo = new Date(Date.now() - 2 * 3_600_000)
    fs.utimesSync(dir.join('.bcastd-partial-old'), twoHoursAgo, twoHoursAgo)

    await receiver.get(await publishFile('x'), { output: dir.path })

    expect(fs.readdirSync(dir.path)).toEqual(['.bcastd-partial-recent', 'file'])
  })
})
