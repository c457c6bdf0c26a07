import { chmodSync, closeSync, createReadStream, lchownSync, mkdirSync, openSync, statSync, symlinkSync } from 'node:fs'
import type { DraftOpened } from '../../api/types.ts'
import { isOutOfSpace } from '../../base/errors.ts'
import { TimeSlice } from '../../base/time-slice.ts'
import { writeFully } from '../../base/write-fully.ts'
import { footprintOf } from '../../content/entries.ts'
import { verified } from '../../content/expected.ts'
import { folderPaths } from '../../content/folder.ts'
import { fromHex, pieceIdOf } from '../../content/hash.ts'
import { Layout } from '../../content/layout.ts'
import { HASH_SIZE, MIB } from '../../content/limits.ts'
import { encodeManifest } from '../../content/manifest-codec.ts'
import type { Entry, FileEntry } from '../../content/manifest.ts'
import { fsPath, rawFromText, rawToBytes } from '../../content/raw-path.ts'
import { measureRoom, noSpace, pathError, readFully, type Room } from '../disk.ts'
import type { PublishOptions } from '../options.ts'
import { copyFiles } from './copy-files.ts'
import { type Destination, readUnchanged, seal, writeInDraft } from './copy-run.ts'
import type { SourceTree, SourceFile } from './source.ts'

type Draft = Omit<DraftOpened, 'id'>
type Options = Pick<PublishOptions, 'signal' | 'onProgress' | 'sha256'>

/** Puts a copy of the source, its blocks' hashes and its manifest into a draft's folder. */
export async function copyIntoDraft(source: SourceTree, draft: Draft, options: Options): Promise<void> {
  const folder = rawFromText(draft.folder)
  let room: Room | undefined
  try {
    room = measureRoom(folder, footprintOf(source.entries))
    await fill(source, draft, options)
  } catch (error) {
    throw room && isOutOfSpace(error) ? noSpace(room) : pathError(error, 'write to the store at', folder)
  }
}

async function fill({ name, entries }: SourceTree, { folder, pieceSize }: Draft, options: Options): Promise<void> {
  const paths = folderPaths(folder)
  const { uid, gid } = statSync(folder)
  const destination = { root: paths.root(name), owner: uid === process.geteuid?.() ? undefined : { uid, gid } }
  const timeSlice = new TimeSlice(options.signal)
  makeDirectory(Buffer.from(paths.data), destination)
  for (const entry of entries) {
    createWithoutContent(entry, destination)
    await timeSlice.step()
  }

  const layout = new Layout({ entries, pieceSize })
  const pieceIds = await copyContent(layout, destination, { ...options, hashesPath: paths.hashes })
  for (const entry of entries) {
    // A file that is being rewritten is empty for a moment.
    if (entry.type !== 'file' || entry.size > 0) continue
    readUnchanged(entry as SourceFile)
    await timeSlice.step()
  }
  if (options.sha256 !== undefined) await verifyCopy(destination, options)
  const kind = entries[0]!.type === 'file' ? 'file' : 'directory'
  const manifest = encodeManifest({ kind, name, encoding: '', pieceSize, entries, pieceIds })
  writeInDraft(Buffer.from(paths.manifest), (fd) => {
    writeFully(fd, manifest, 0)
    seal(fd, { executable: false }, destination)
  })
}

/** Runs are copied out of order, so a hash of the whole file takes a pass of its own. */
async function verifyCopy({ root }: Destination, { sha256, signal }: Options): Promise<void> {
  const copy = createReadStream(rawToBytes(root), { highWaterMark: MIB })
  for await (const _ of verified(copy, { sha256 })) signal?.throwIfAborted()
}

function createWithoutContent(entry: Entry, destination: Destination): void {
  if (entry.type === 'file' && entry.size > 0) return
  const path = fsPath(destination.root, entry.path)
  if (entry.type === 'file') sealFile(entry, destination)
  else if (entry.type === 'directory') makeDirectory(path, destination)
  else {
    symlinkSync(rawToBytes(entry.target), path)
    handOver(path, destination)
  }
}

function makeDirectory(path: Buffer, destination: Destination): void {
  mkdirSync(path, { recursive: true })
  chmodSync(path, 0o755)
  handOver(path, destination)
}

function handOver(path: Buffer, { owner }: Destination): void {
  if (owner) lchownSync(path, owner.uid, owner.gid)
}

function sealFile(entry: FileEntry, destination: Destination): void {
  writeInDraft(fsPath(destination.root, entry.path), (fd) => seal(fd, entry, destination))
}

/** Returns the piece ids. The blocks' hashes go straight to their file: for the largest broadcast they take 2 GiB. */
async function copyContent(
  layout: Layout,
  destination: Destination,
  { signal, onProgress, hashesPath }: Options & { hashesPath: string },
): Promise<Buffer<ArrayBuffer>> {
  const hashesFile = openSync(hashesPath, 'wx+', 0o600)
  try {
    const unsealed = new Set<FileEntry>()
    let copiedBytes = 0
    await copyFiles(layout, destination, {
      signal,
      onCopied({ firstBlock, size, parts }, hashes) {
        writeFully(hashesFile, hashes, firstBlock * HASH_SIZE)
        for (const { entry, length } of parts) if (length < entry.size) unsealed.add(entry)
        onProgress?.({ copiedBytes: (copiedBytes += size), totalBytes: layout.size })
      },
    })
    for (const entry of unsealed) sealFile(entry, destination)
    handOver(Buffer.from(hashesPath), destination)
    return Buffer.concat(
      Array.from({ length: layout.pieceCount }, (_, piece) => readPieceId(hashesFile, layout, piece)),
    )
  } finally {
    closeSync(hashesFile)
  }
}

function readPieceId(hashesFile: number, layout: Layout, piece: number): Buffer {
  const [start, end] = layout.blocksOfPiece(piece)
  const hashes = Buffer.alloc((end - start) * HASH_SIZE)
  readFully(hashesFile, hashes, start * HASH_SIZE)
  return fromHex(pieceIdOf(hashes))
}
