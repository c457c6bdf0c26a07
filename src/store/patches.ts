// A patch is kept as a copy of one file, so that it is stored, counted and served like any other. It has no name in the
// catalog. Its manifest says what it is, and it stays only while its target has a copy here and its base a name.
import { stat } from 'node:fs/promises'
import type { Threads } from '../blocks/threads.ts'
import { folderPaths } from '../content/folder.ts'
import { DEFAULT_PIECE_SIZE } from '../content/limits.ts'
import type { Manifest } from '../content/manifest.ts'
import { DraftHasher } from './draft-hasher.ts'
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
export async function describePatch(deps: { threads: Threads; draft: Draft }, step: Step): Promise<void> {
  const header = { kind: 'file' as const, name: nameOfStep(step), encoding: ENCODING, pieceSize: DEFAULT_PIECE_SIZE }
  await new DraftHasher(deps, header).finish((await stat(pathOfPatch(deps.draft, step))).size)
}
