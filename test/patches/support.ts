import { readFile, writeFile } from 'node:fs/promises'
import { hashBlocks } from '../../src/content/hash.ts'
import { Layout } from '../../src/content/layout.ts'
import { BLOCK_SIZE, DEFAULT_PIECE_SIZE } from '../../src/content/limits.ts'
import type { FileEntry } from '../../src/content/manifest.ts'
import { estimatePatch, makePatch } from '../../src/patches/make.ts'
import { Rebuilder } from '../../src/patches/rebuilder.ts'
import type { Version } from '../../src/patches/version.ts'
import { type Scratch, writeTree } from '../support/samples.ts'

/** One file's bytes, or a tree's by path. */
export type Content = Buffer | Record<string, Buffer>

export interface Written extends Version {
  layout: Layout
  /** All of it, each byte at its address. */
  bytes: Buffer
}

let lastName = 0
export const freePath = (folder: Scratch) => folder.join(String(++lastName))

export async function writeVersion(
  folder: Scratch,
  content: Content,
  pieceSize = DEFAULT_PIECE_SIZE,
): Promise<Written> {
  const root = freePath(folder)
  const files = Buffer.isBuffer(content) ? { '': content } : content
  await (Buffer.isBuffer(content) ? writeFile(root, content) : writeTree(root, content))
  const entries = Object.keys(files)
    .sort()
    .map((path): FileEntry => ({ type: 'file', path, size: files[path].length, executable: false }))
  const layout = new Layout({ entries, pieceSize })
  const bytes = Buffer.alloc(layout.blockCount * BLOCK_SIZE)
  for (const { entry, address } of layout.files) files[entry.path].copy(bytes, address)
  const hashes = piecesOf({ layout, bytes }).map((piece) => hashBlocks(piece.bytes))
  return { root, layout, bytes, manifest: { entries, pieceSize, pieceIds: layout.pieceIdsFrom(Buffer.concat(hashes)) } }
}

export const piecesOf = ({ layout, bytes }: Pick<Written, 'layout' | 'bytes'>) =>
  Array.from(layout.splitByPiece(layout.allBlocks), ({ piece, start }) => ({
    start,
    bytes: bytes.subarray(start * BLOCK_SIZE, start * BLOCK_SIZE + layout.sizeOfPiece(piece)),
  }))

/** How many bytes of `target` the patches rebuild. Any that they rebuild wrongly are an error. */
export async function rebuiltBytes(base: Version, patches: string[], target: Written): Promise<number> {
  using rebuilder = await Rebuilder.open({ base, patches })
  let rebuilt = 0
  for (const { start, bytes } of piecesOf(target)) {
    const into = Buffer.alloc(bytes.length, 'stale')
    if (!rebuilder.rebuild(start, into)) continue
    if (!into.equals(bytes)) throw new Error(`the piece at block ${start} came back wrong`)
    rebuilt += bytes.length
  }
  return rebuilt
}

/** Makes a patch and applies it. `sent` is the patch and all that it leaves out, as a share of the target. */
export async function roundTrip(folder: Scratch, before: Content, after: Content, pieceSize?: number) {
  const base = await writeVersion(folder, before, pieceSize)
  const target = await writeVersion(folder, after, pieceSize)
  const path = freePath(folder)
  const made = await makePatch({ base, target, path })
  const rebuilt = made ? await rebuiltBytes(base, [path], target) : 0
  const { size } = target.layout
  return {
    base,
    target,
    made,
    rebuilt,
    patch: await readFile(path),
    sent: ((made?.size ?? 0) + size - rebuilt) / size,
    estimated: estimatePatch({ base, target }) / size,
  }
}
