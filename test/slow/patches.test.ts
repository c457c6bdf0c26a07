import { execFile } from 'node:child_process'
import { open, readFile } from 'node:fs/promises'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { sha256 } from '../../src/content/hash.ts'
import { BLOCK_SIZE, DEFAULT_PIECE_SIZE, GIB, HASH_SIZE, MIB } from '../../src/content/limits.ts'
import { makePatch } from '../../src/patches/make.ts'
import { Rebuilder } from '../../src/patches/rebuilder.ts'
import { tensorsOf } from '../../src/patches/safetensors.ts'
import { type Version, VersionReader } from '../../src/patches/version.ts'
import { freePath, roundTrip } from '../patches/support.ts'
import { stepped, weights } from '../patches/weights.ts'
import { fingerprint, sample, type Scratch, scratch } from '../support/samples.ts'

/** The path of a `python` that has safetensors and numpy. */
const PYTHON = process.env.BCASTD_SAFETENSORS_PYTHON

test.skipIf(!PYTHON)('files that the safetensors library wrote are understood and patched', async () => {
  await using folder = await scratch()
  const { stdout } = await promisify(execFile)(PYTHON!, ['test/slow/write-safetensors.py', folder.path])
  const expected: Record<string, Record<string, string>> = JSON.parse(stdout)
  const read = async (version: string) => {
    const paths = Object.keys(expected).filter((path) => path.startsWith(version))
    return Object.fromEntries(await Promise.all(paths.map(async (path) => [path, await readFile(folder.join(path))])))
  }
  const { base, target, sent } = await roundTrip(folder, await read('before'), await read('after'))
  expect(sent).toBeLessThan(0.006)

  const found: typeof expected = {}
  for (const version of [base, target]) {
    using reader = new VersionReader(version)
    for (const file of reader.layout.files) {
      const hashes = tensorsOf(reader, file).map(({ name, address, size }) => [
        name,
        sha256(version.bytes.subarray(address, address + size)),
      ])
      found[file.entry.path] = Object.fromEntries(hashes)
    }
  }
  expect(found).toEqual(expected)
})

const SIZE = 4.5 * GIB

/** Holes, but for `bytes`. Only the ids of the pieces that are holes are alike, which is all that a maker asks of ids. */
async function sparseVersion(folder: Scratch, bytes: Buffer, address: number): Promise<Version> {
  const root = freePath(folder)
  await using file = await open(root, 'w')
  await file.truncate(SIZE)
  await file.write(bytes, 0, bytes.length, address)
  const pieceIds = Buffer.alloc((SIZE / DEFAULT_PIECE_SIZE) * HASH_SIZE)
  const [first, last] = [
    Math.floor(address / DEFAULT_PIECE_SIZE),
    Math.ceil((address + bytes.length) / DEFAULT_PIECE_SIZE),
  ]
  sample((last - first) * HASH_SIZE, root).copy(pieceIds, first * HASH_SIZE)
  const entries = [{ type: 'file' as const, path: '', size: SIZE, executable: false }]
  return { root, manifest: { entries, pieceSize: DEFAULT_PIECE_SIZE, pieceIds } }
}

test.each([
  [4 * GIB - 7 * MIB + 1, 2 * GIB - 8 * MIB],
  [12_345, 4 * GIB + 8 * MIB],
  [4.25 * GIB + 3, 0],
])('weights that move from byte %i to byte %i are found and rebuilt', async (from, to) => {
  await using folder = await scratch()
  const before = weights('BF16', 8 * MIB, 'layer')
  const after = stepped(before, 'BF16')
  const [base, target] = [await sparseVersion(folder, before, from), await sparseVersion(folder, after, to)]
  const path = freePath(folder)
  const made = await makePatch({ base, target, path })
  expect(made!.coveredBytes).toBe(SIZE)
  expect(made!.size).toBeLessThan(after.length / 100)

  using rebuilder = await Rebuilder.open({ base, patches: [path] })
  const rebuilt = Buffer.alloc(after.length)
  expect(rebuilder.rebuild(to / BLOCK_SIZE, rebuilt)).toBe(true)
  expect(fingerprint(rebuilt)).toBe(fingerprint(after))
})
