// A patch is kept as a copy of one file, so that it is stored, counted and served like any other. It has no name in the
// catalog. Its manifest says what it is, and it stays only while its target has a copy here.
import { createReadStream } from 'node:fs'
import { chmod, writeFile } from 'node:fs/promises'
import { folderPaths, storedMode } from '../content/folder.ts'
import { DEFAULT_PIECE_SIZE, MIB } from '../content/limits.ts'
import { encodeManifest } from '../content/manifest-codec.ts'
import type { Manifest } from '../content/manifest.ts'
import { PieceHasher } from '../content/piece-hasher.ts'
import type { Draft } from './draft.ts'
import type { Step } from './index.generated.ts'

export type { Step }

/** No published file has an encoding. */
const ENCODING = 'patch'

export const nameOfStep = ({ base, target }: Step): string => `${base}-${target}`

export const isSameStep = (a: Step | undefined, b: Step): boolean => a?.base === b.base && a.target === b.target

/** Undefined unless it is a patch's manifest. */
export function stepOf({ kind, encoding, name }: Manifest): Step | undefined {
  const [base = '', target = ''] = name.split('-')
  return kind === 'file' && encoding === ENCODING ? { base, target } : undefined
}

export const pathOfPatch = ({ folder }: Draft, step: Step): string => `${folderPaths(folder).data}/${nameOfStep(step)}`

/** Completes a draft in which a patch has been written. No setting has a say, so every maker gets the same digest. */
export async function describePatch(draft: Draft, step: Step): Promise<void> {
  const [paths, path] = [folderPaths(draft.folder), pathOfPatch(draft, step)]
  const hasher = new PieceHasher(DEFAULT_PIECE_SIZE)
  for await (const chunk of createReadStream(path, { highWaterMark: MIB })) hasher.update(chunk as Buffer)
  hasher.end()
  const manifest = encodeManifest({
    kind: 'file',
    name: nameOfStep(step),
    encoding: ENCODING,
    pieceSize: DEFAULT_PIECE_SIZE,
    entries: [{ type: 'file', path: '', size: hasher.size, executable: false }],
    pieceIds: hasher.pieceIds,
  })
  await chmod(path, storedMode(false))
  await writeFile(paths.hashes, hasher.takeHashes())
  await writeFile(paths.manifest, manifest)
}
