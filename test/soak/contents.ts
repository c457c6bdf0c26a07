import { appendFile, mkdir, open, readFile, rm, truncate, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { decodeValue } from '../../src/client/values/codec.ts'
import { KIB, MIB } from '../../src/content/limits.ts'
import type { Kind } from '../../src/content/manifest.ts'
import { fingerprint, readTree, sample, type Tree, writeTree } from '../support/samples.ts'
import { stepped } from '../support/versions.ts'
import type { Dice } from './dice.ts'

export const PIECE_SIZE = 256 * KIB
const SIZES = [0, 100, 64 * KIB, PIECE_SIZE, MIB, 3 * MIB, 8 * MIB]

/** Ends with `unique`. The rest is often shared with other broadcasts, so that their pieces are reused. */
function makeBytes(dice: Dice, unique: string, size = dice.pick(SIZES)): Buffer {
  const body = dice.oneIn(4) ? Buffer.alloc(size, 'text that compresses ') : sample(size, dice.oneIn(2) ? unique : 0)
  return Buffer.concat([body, Buffer.from(unique)])
}

/** Any two are close enough for a patch: mostly a small one, and now and then one that is made only when asked for. */
export const makeRelease = (dice: Dice, unique: string): Buffer =>
  Buffer.concat([stepped(sample(2 * MIB, 'release'), unique, dice.oneIn(6) ? 0.5 : 0.005), Buffer.from(unique)])

export const makeValue = (dice: Dice, unique: string) => new Map([[unique, new Uint8Array(makeBytes(dice, unique))]])

export async function makeFileOrDirectory(dice: Dice, unique: string, path: string, kind: Kind): Promise<void> {
  if (kind === 'file') return writeFile(path, makeBytes(dice, unique))
  const tree: Tree = {
    weights: makeBytes(dice, unique),
    run: { executable: unique },
    latest: { link: 'weights' },
    empty: null,
  }
  for (let file = dice.below(30); file > 0; file--) tree[`part${file % 3}/${file}`] = sample(dice.below(40 * KIB), file)
  await writeTree(path, tree)
}

export function summarizeValue(value: unknown): string {
  return [...(value as Map<string, Uint8Array>)].map(([key, bytes]) => `${key}: ${fingerprint(bytes)}`).join()
}

export async function summarizePath(path: string, kind: Kind): Promise<string> {
  if (kind === 'value') return summarizeValue(decodeValue(await readFile(path), 'v8'))
  if (kind === 'file') return fingerprint(await readFile(path))
  return fingerprint(JSON.stringify(Object.entries(await readTree(path)).sort(([a], [b]) => (a < b ? -1 : 1))))
}

/** What a careless root might do under the result of `path`. */
export async function spoil(dice: Dice, path: string, kind: Kind): Promise<void> {
  const file = kind === 'directory' ? join(path, 'weights') : path
  const changes = [
    async () => {
      await using handle = await open(file, 'r+')
      await handle.write('!', dice.below((await handle.stat()).size))
    },
    () => appendFile(file, 'more'),
    () => truncate(file, 1),
    () => rm(file),
  ]
  const additions = [
    () => writeFile(join(path, 'notes.txt'), 'added'),
    async () => {
      await mkdir(join(path, 'empty/__pycache__'))
      await writeFile(join(path, 'empty/__pycache__/model.pyc'), 'added')
    },
  ]
  await dice.pick(kind === 'directory' && dice.oneIn(2) ? additions : changes)()
}
