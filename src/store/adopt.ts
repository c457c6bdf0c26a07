import fs from 'node:fs'
import { BcastdError } from '../content/errors.ts'
import { folderPaths, storedMode } from '../content/folder.ts'
import { hashBlocks } from '../content/hash.ts'
import { HASH_SIZE } from '../content/limits.ts'
import type { Manifest } from '../content/manifest.ts'
import { rawFromText } from '../content/raw-path.ts'
import { copyBlocks } from './copy-blocks.ts'
import type { Copy } from './copy.ts'
import type { Draft } from './draft.ts'
import { FileTree } from './file-tree.ts'
import { RealFiles } from './real-files.ts'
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
  const paths = folderPaths(copy.folder)
  fs.renameSync(draft.folder, copy.folder)
  fs.chmodSync(paths.manifest, storedMode(false))
  copy.manifestVolume.learnHashes(0, hashBlocks(manifestBytes))
  copy.manifestVolume.assumeWritten()
  const content = copy.content(manifest)!
  await learnHashes(index, content.volume, paths.hashes)
  fs.rmSync(paths.hashes)
  await new RealFiles(index, copy, content).seal(manifest.entries)
  content.volume.assumeWritten()
}

/** Keeps the files of a copy that exists, since programs may have them open, and mends or completes them from the draft. */
export async function mergeIn({ index, draft, copy, manifest, manifestBytes }: Adoption): Promise<void> {
  const paths = folderPaths(draft.folder)
  copy.manifestVolume.learnHashes(0, hashBlocks(manifestBytes))
  await fillFrom(rawFromText(paths.manifest), copy.manifestVolume)
  const content = copy.content(manifest)!
  const files = new RealFiles(index, copy, content)
  await learnHashes(index, content.volume, paths.hashes)
  await files.makeDirectories()
  await fillFrom(paths.root(manifest.name), content.volume)
  await files.seal(manifest.entries)
}

async function fillFrom(root: string, volume: Volume): Promise<void> {
  const { layout } = volume
  let failure: unknown = new BcastdError('invalid', "the draft's files do not match its manifest")
  const onFailed = (error: unknown) => (failure = error)
  volume.on('failed', onFailed)
  try {
    await volume.check(layout.allBlocks)
    await copyBlocks({ from: new FileTree(root, layout), blocks: layout.allBlocks, shift: 0 }, volume)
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
