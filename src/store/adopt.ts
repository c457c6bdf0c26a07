import fs from 'node:fs'
import { BcastdError } from '../base/errors.ts'
import { CopyFolder } from '../blocks/copy-folder.ts'
import { folderPaths, storedMode } from '../content/folder.ts'
import { hashBlocks } from '../content/hash.ts'
import { HASH_SIZE } from '../content/limits.ts'
import type { Manifest } from '../content/manifest.ts'
import type { Copy } from './copy.ts'
import type { Draft } from './draft.ts'
import type { FileTree } from './places.ts'
import type { StoreIndex } from './store-index.ts'
import type { Volume } from './volume.ts'

export interface Adoption {
  index: StoreIndex
  draft: Draft
  copy: Copy
  manifest: Manifest
  manifestBytes: Buffer
}

/** Makes the draft's folder the new copy's own. Its bytes were hashed as they were written, and are not read again. */
export async function moveIn({ index, draft, copy, manifest, manifestBytes }: Adoption): Promise<void> {
  const paths = folderPaths(copy.folder.path)
  fs.renameSync(draft.folder, copy.folder.path)
  fs.chmodSync(paths.manifest, storedMode(false))
  copy.manifestVolume.learnHashes(0, hashBlocks(manifestBytes))
  copy.manifestVolume.assumeWritten()
  const { volume, files } = copy.content(manifest)!
  await learnHashes(index, volume, paths.hashes)
  if (!(await files.trust())) throw mismatch()
  volume.assumeWritten()
}

/** Keeps the files of a copy that exists, since programs may have them open, and mends or completes them from the draft. */
export async function mergeIn({ index, draft, copy, manifest, manifestBytes }: Adoption): Promise<void> {
  const folder = new CopyFolder(draft.folder)
  const { manifestVolume } = copy
  copy.folder.make()
  manifestVolume.learnHashes(0, hashBlocks(manifestBytes))
  await manifestVolume.check(manifestVolume.layout.allBlocks)
  await fillFrom({ folder, root: 'manifest' }, manifestVolume)
  const { volume, files, tree } = copy.content(manifest)!
  await learnHashes(index, volume, folderPaths(draft.folder).hashes)
  await files.mend(tree.entries, { all: true }, async () => {
    await files.directories.tidy()
    await fillFrom({ folder, root: tree.root }, volume)
  })
}

const mismatch = () => new BcastdError('invalid', "the draft's files do not match its manifest")

async function fillFrom(source: Omit<FileTree, 'layout'>, volume: Volume): Promise<void> {
  const { layout } = volume
  let failure: unknown = mismatch()
  const onFailed = (error: unknown) => (failure = error)
  volume.on('failed', onFailed)
  try {
    await volume.copyFrom([{ from: { ...source, layout }, blocks: layout.allBlocks, shift: 0 }])
    await volume.flush()
  } finally {
    volume.off('failed', onFailed)
  }
  if (!volume.holdings.written.covers(0, layout.blockCount)) throw failure
}

async function learnHashes(index: StoreIndex, volume: Volume, path: string): Promise<void> {
  const fd = fs.openSync(path, 'r')
  try {
    for (let piece = 0; piece < volume.layout.pieceCount; piece++) {
      const [start, end] = volume.layout.blocksOfPiece(piece)
      const hashes = Buffer.alloc((end - start) * HASH_SIZE)
      fs.readSync(fd, hashes, { position: start * HASH_SIZE })
      if (!volume.learnHashes(piece, hashes))
        throw new BcastdError('invalid', "the draft's hashes do not match its manifest")
      await index.commitIfLarge()
    }
  } finally {
    fs.closeSync(fd)
  }
}
