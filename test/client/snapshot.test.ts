import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { describe, expect, test } from 'vitest'
import type { PublishOptions } from '../../src/client/options.ts'
import { copyIntoDraft } from '../../src/client/snapshot/fill-draft.ts'
import { PrivatePaths } from '../../src/client/snapshot/private-paths.ts'
import { walk } from '../../src/client/snapshot/walk.ts'
import { folderPaths } from '../../src/content/folder.ts'
import { hashBlocks } from '../../src/content/hash.ts'
import { Layout } from '../../src/content/layout.ts'
import { DEFAULT_PIECE_SIZE, MIB } from '../../src/content/limits.ts'
import { decodeManifest } from '../../src/content/manifest-codec.ts'
import { fingerprint, readTree, sample, type Scratch, scratch, type Tree, writeTree } from '../support/samples.ts'

/** Snapshots `path` into a folder, as if for a daemon whose home is `tree/home` and whose secret is `keys/secret`. */
async function snapshot(dir: Scratch, path: string, options: PublishOptions = {}) {
  const notices: string[] = []
  const privatePaths = new PrivatePaths(
    { privatePaths: [dir.join('tree/home')] },
    { BCASTD_SECRET_FILE: dir.join('keys/secret') },
  )
  const source = await walk(dir.join(path), privatePaths, { ...options, onNotice: (notice) => notices.push(notice) })
  const folder = fs.mkdtempSync(dir.join('draft-'))
  await copyIntoDraft(source, { folder, pieceSize: DEFAULT_PIECE_SIZE }, options)
  const paths = folderPaths(folder)
  const manifest = decodeManifest(fs.readFileSync(paths.manifest))
  return { notices, manifest, root: paths.root(manifest.name), hashes: fs.readFileSync(paths.hashes) }
}

async function snapshotOf(tree: Tree, options?: PublishOptions, path = 'tree') {
  await using dir = await scratch()
  await writeTree(dir.path, tree)
  const { root, notices } = await snapshot(dir, path, options)
  return { tree: await readTree(root), notices }
}

const refusal = (pattern: RegExp) => ({ code: 'path', message: expect.stringMatching(pattern) })

describe('copying', () => {
  test.each([
    ['in this thread', 5 * MIB + 1],
    ['on worker threads', 65 * MIB + 1],
  ])('a tree is copied and hashed by its layout %s', async (_, size) => {
    await using dir = await scratch()
    const [small, medium, large] = [sample(100, 1), sample(3 * MIB, 2), sample(size, 3)]
    await writeTree(dir.join('tree'), { '.a': small, b: large, 'c/d': { executable: medium }, e: '', f: null })

    const { root, manifest, hashes } = await snapshot(dir, 'tree')

    const expected = Buffer.concat([hashBlocks(Buffer.concat([small, medium])), hashBlocks(large)])
    expect(fingerprint(hashes)).toBe(fingerprint(expected))
    expect(manifest.pieceIds).toEqual(new Layout(manifest).pieceIdsFrom(expected))
    expect(await readTree(root)).toEqual(await readTree(dir.join('tree')))
    const modes = ['.a', 'b', 'c', 'c/d', 'e'].map((name) => fs.statSync(`${root}/${name}`).mode & 0o777)
    expect(modes).toEqual([0o444, 0o444, 0o755, 0o555, 0o444])
  })

  test('thousands of tiny files are hashed as the one run of bytes that they make', async () => {
    await using dir = await scratch()
    const bytes = sample(4100 * 50)
    const names = Array.from({ length: 4100 }, (_, index) => String(index).padStart(4, '0'))
    fs.mkdirSync(dir.join('tree'))
    names.forEach((name, index) =>
      fs.writeFileSync(dir.join('tree', name), bytes.subarray(index * 50, (index + 1) * 50)),
    )

    const { root, hashes } = await snapshot(dir, 'tree')

    expect(hashes).toEqual(hashBlocks(bytes))
    expect(fingerprint(Buffer.concat(names.map((name) => fs.readFileSync(`${root}/${name}`))))).toBe(fingerprint(bytes))
  })

  const changes = {
    'appended to': (path: string) => fs.appendFileSync(path, 'more'),
    truncated: (path: string) => fs.truncateSync(path, 10),
    overwritten: (path: string) => fs.writeFileSync(path, 'other', { flag: 'r+' }),
    removed: (path: string) => fs.rmSync(path, { force: true }),
  }
  test.each(Object.entries(changes))('a source that is %s meanwhile is named', async (_, change) => {
    await using dir = await scratch()
    fs.writeFileSync(dir.join('file'), sample(5 * MIB))
    const published = snapshot(dir, 'file', { onProgress: () => change(dir.join('file')) })
    await expect(published).rejects.toMatchObject(refusal(/file" changed while/))
  })

  test('so is one that was empty when it was found', async () => {
    await using dir = await scratch()
    await writeTree(dir.join('tree'), { empty: '', other: 'x' })
    const published = snapshot(dir, 'tree', { onProgress: () => fs.writeFileSync(dir.join('tree/empty'), 'new') })
    await expect(published).rejects.toMatchObject(refusal(/empty" changed while/))
  })

  test('a worker thread reports a change too', async () => {
    await using dir = await scratch()
    fs.writeFileSync(dir.join('file'), '')
    fs.truncateSync(dir.join('file'), 1024 * MIB)
    const published = snapshot(dir, 'file', { onProgress: () => changes.truncated(dir.join('file')) })
    await expect(published).rejects.toMatchObject(refusal(/file" changed while/))
  })

  test('an abort ends it with the reason given', async () => {
    await using dir = await scratch()
    fs.writeFileSync(dir.join('file'), sample(5 * MIB))
    const cancel = new AbortController()
    const options = { signal: cancel.signal, onProgress: () => cancel.abort(new Error('enough')) }
    await expect(snapshot(dir, 'file', options)).rejects.toThrow('enough')
  })
})

describe('refusing', () => {
  test.each<[string, Tree, RegExp]>([
    ['a dangling link', { 'tree/a/b': { link: 'gone' } }, /tree\/a\/b" is a dangling link/],
    ['a link to itself', { 'tree/a': { link: 'a' } }, /tree\/a" is a dangling link/],
    ['a link out', { 'tree/a': { link: '../key' }, key: 'x' }, /tree\/a" is a link out .*--dereference/],
    ['a link to a namesake', { 'tree/a': { link: '../tree2/a' }, 'tree2/a': 'x' }, /is a link out/],
    ['a missing path', {}, /cannot read .*tree": no such file/],
  ])('%s', async (_, tree, message) => {
    await expect(snapshotOf(tree)).rejects.toMatchObject(refusal(message))
  })

  test('a FIFO, in one line whatever its name', async () => {
    await using dir = await scratch()
    fs.mkdirSync(dir.join('tree'))
    execFileSync('mkfifo', [dir.join('tree/a\nb')])
    await expect(snapshot(dir, 'tree')).rejects.toMatchObject(refusal(/tree\/a\\nb" is a FIFO/))
  })

  test.skipIf(process.getuid?.() === 0)('an unreadable file', async () => {
    await using dir = await scratch()
    await writeTree(dir.join('tree'), { locked: 'x' })
    fs.chmodSync(dir.join('tree/locked'), 0)
    await expect(snapshot(dir, 'tree')).rejects.toMatchObject(refusal(/tree\/locked": permission denied/))
  })

  test('more than 4 TiB, before anything is copied', async () => {
    await using dir = await scratch()
    fs.writeFileSync(dir.join('file'), '')
    fs.truncateSync(dir.join('file'), 2 ** 42 + 1)
    await expect(snapshot(dir, 'file')).rejects.toMatchObject({ code: 'refused' })
  })
})

describe('links', () => {
  test('those that end inside stay links, and work wherever the tree is put', async () => {
    await using dir = await scratch()
    await writeTree(dir.join('tree'), {
      file: 'x',
      'a/up': { link: '../file' },
      'a/chain': { link: './up' },
      'a/root': { link: '..' },
      'a/absolute': { link: dir.join('tree/file') },
      'a/round': { link: '../../tree/file' },
    })
    expect(await readTree((await snapshot(dir, 'tree')).root)).toEqual({
      file: 'x',
      'a/up': { link: '../file' },
      'a/chain': { link: './up' },
      'a/root': { link: '..' },
      'a/absolute': { link: '../file' },
      'a/round': { link: '../file' },
    })
  })

  test("a Hugging Face snapshot's own blobs become files, and another repository's do not", async () => {
    const cache = {
      'repo/blobs/1': 'weights',
      'other/blobs/2': 'foreign',
      'repo/snapshots/a/model': { link: '../../blobs/1' },
      'repo/snapshots/a/onnx/model': { link: '../../../blobs/1' },
      'repo/snapshots/b/model': { link: '../../../other/blobs/2' },
    }
    expect((await snapshotOf(cache, {}, 'repo/snapshots/a')).tree).toEqual({
      model: 'weights',
      'onnx/model': 'weights',
    })
    await expect(snapshotOf(cache, {}, 'repo/snapshots/b')).rejects.toMatchObject(refusal(/link out/))
  })

  test('dereferencing copies what lies outside, and turns a cycle into a link', async () => {
    const { tree } = await snapshotOf(
      {
        'tree/out': { link: '../one' },
        'one/file': 'x',
        'one/next': { link: '../two' },
        'two/back': { link: '../one' },
        'two/top': { link: '../tree' },
      },
      { dereference: true },
    )
    expect(tree).toEqual({ 'out/file': 'x', 'out/next/back': { link: '..' }, 'out/next/top': { link: '../..' } })
  })

  test('dereferencing refuses a link to a directory above the tree', async () => {
    const published = snapshotOf({ 'tree/up': { link: '..' } }, { dereference: true })
    await expect(published).rejects.toMatchObject(refusal(/tree\/up" .* loop/))
  })
})

describe('homes and secrets', () => {
  const node: Tree = {
    'keys/secret': 'secret',
    'tree/home/identity': 'key',
    'tree/home/store/1/manifest': '',
    'tree/home/store/1/data/model/weights': 'public',
  }

  test('are left out with a notice, however they are reached', async () => {
    await using dir = await scratch()
    await writeTree(dir.path, {
      ...node,
      'keys/note': 'kept',
      'tree/to-home': { link: 'home/store' },
      'tree/to-secret': { link: '../keys/secret' },
      'tree/to-keys': { link: '../keys' },
    })
    fs.linkSync(dir.join('keys/secret'), dir.join('tree/hard-secret'))
    fs.linkSync(dir.join('tree/home/identity'), dir.join('tree/hard-key'))

    const { root, notices } = await snapshot(dir, 'tree', { dereference: true })

    expect(await readTree(root)).toEqual({ 'to-keys/note': 'kept' })
    expect(notices).toHaveLength(6)
    expect(notices.join()).toContain(`left out "${dir.join('tree/home')}"`)
  })

  test.each(['keys/secret', 'tree/home', 'tree/home/identity', 'tree/home/store/1'])('%s is refused', async (path) => {
    await expect(snapshotOf(node, {}, path)).rejects.toMatchObject(refusal(/never published/))
  })

  test("a broadcast's own files in the store can be published again", async () => {
    expect((await snapshotOf(node, {}, 'tree/home/store/1/data/model')).tree).toEqual({ weights: 'public' })
  })
})
