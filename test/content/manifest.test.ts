import { mkdirSync, realpathSync, symlinkSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { BcastdError } from '../../src/base/errors.ts'
import { BLOCK_SIZE, MAX_BROADCAST_SIZE } from '../../src/content/limits.ts'
import { escapingLinks } from '../../src/content/manifest-check.ts'
import { decodeManifest, encodeManifest } from '../../src/content/manifest-codec.ts'
import { WireManifest } from '../../src/content/manifest.generated.ts'
import { selectEntries } from '../../src/content/select.ts'
import { scratch } from '../support/samples.ts'

const directory = (path) => ({ type: 'directory', path })
const file = (path, size = 0) => ({ type: 'file', path, size, executable: false })
const link = (path, target) => ({ type: 'link', path, target })
const tree = (...entries) => ({
  kind: 'directory',
  name: 'tree',
  encoding: '',
  pieceSize: BLOCK_SIZE,
  entries: [directory(''), ...entries],
  pieceIds: Buffer.alloc(0),
})
const sound = { ...tree(directory('a'), file('a/\xff\n', 5), link('b', 'a')), pieceIds: Buffer.alloc(32, 7) }

test('a manifest survives encoding, with names byte for byte', () => {
  expect(decodeManifest(encodeManifest(sound))).toEqual(sound)
})

test.each([
  ['a path that climbs', tree(directory('..'), file('../x'))],
  ['a path that climbs further in', tree(directory('a'), directory('a/..'))],
  ['an absolute path', tree(file('/etc'))],
  ['a path through a link', tree(link('a', '.'), file('a/x'))],
  ['a path through a file', tree(file('a'), file('a/x'))],
  ['a path twice', tree(directory('a'), link('a', '.'))],
  ['a path with a zero byte', tree(file('a\0b'))],
  ['an absolute link', tree(link('a', '/etc'))],
  ['a link that climbs by way of another', tree(link('a', '.'), link('b', 'a/..'))],
  ['a loop of links', tree(link('a', 'b'), link('b', 'a'))],
  ['a name that is a path', { ...tree(), name: '../x' }],
  ['a file without its piece', tree(file('a', 1))],
  ['a root of the wrong kind', { ...tree(), kind: 'file' }],
])('refuses %s', (_, manifest) => {
  expect(() => encodeManifest(manifest)).toThrow('the manifest is not valid')
})

test('refuses more than the largest broadcast', () => {
  expect(() => encodeManifest(tree(file('a', MAX_BROADCAST_SIZE + 1)))).toThrow('at most 4 TiB')
})

test('ignores unknown fields, and names a newer format', () => {
  const unknownField = Buffer.from([0xf8, 0x01, 0x05])
  expect(decodeManifest(Buffer.concat([encodeManifest(sound), unknownField]))).toEqual(sound)
  expect(() => decodeManifest(WireManifest.encode({ version: 2 }))).toThrow('upgrade bcastd')
})

test('damaged bytes give a clear error or a manifest that is valid', () => {
  const bytes = encodeManifest(sound)
  const damage = fc.array(fc.tuple(fc.nat(bytes.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 })
  fc.assert(
    fc.property(damage, fc.nat(bytes.length), (changes, cut) => {
      const damaged = Buffer.from(bytes)
      for (const [at, value] of changes) damaged[at] = value
      for (const input of [damaged, damaged.subarray(0, cut)]) {
        let manifest
        try {
          manifest = decodeManifest(input)
        } catch (error) {
          expect(error).toBeInstanceOf(BcastdError)
          continue
        }
        expect(manifest.entries.filter(({ path }) => /^\/|(^|\/)\.\.(\/|$)/.test(path))).toEqual([])
      }
    }),
    { numRuns: 1000 },
  )
})

test('no link that is accepted leads out of the tree on a real filesystem', async () => {
  await using dir = await scratch()
  const target = fc
    .array(fc.constantFrom('..', '.', 'd', 'x', 'y'), { minLength: 1, maxLength: 4 })
    .map((names) => names.join('/'))
  let trees = 0
  let followed = 0
  fc.assert(
    fc.property(target, target, target, (...targets) => {
      const links = ['d/x', 'x', 'y'].map((path, index) => link(path, targets[index]))
      const root = `${realpathSync(dir.path)}/${trees++}`
      mkdirSync(`${root}/d`, { recursive: true })
      for (const { path, target } of links) symlinkSync(target, `${root}/${path}`)
      const refused = escapingLinks(links)
      for (const { path } of links.filter(({ path }) => !refused.includes(path))) {
        let end
        try {
          end = realpathSync.native(`${root}/${path}`)
        } catch {
          continue
        }
        followed++
        expect(`${end}/`.startsWith(`${root}/`)).toBe(true)
      }
    }),
    { numRuns: 400 },
  )
  expect(followed).toBeGreaterThan(50)
})

test.each([
  [['*.json'], ['', 'a', 'a/c.json', 'top.json']],
  [['/top.json'], ['', 'top.json']],
  [['a/'], ['', 'a', 'a/c.json', 'a/w.bin']],
  [['latest'], ['', 'a', 'a/w.bin', 'latest']],
])('%j selects %j', async (patterns, paths) => {
  const manifest = tree(directory('a'), file('a/c.json'), file('a/w.bin'), link('latest', 'a/w.bin'), file('top.json'))
  expect((await selectEntries(manifest, patterns)).map(({ path }) => path)).toEqual(paths)
})
