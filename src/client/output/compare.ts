import type { Breather } from '../../content/breather.ts'
import { hashAt, hashBlocks, pieceIdOf } from '../../content/hash.ts'
import { fsPath, type RawPath } from '../../content/raw-path.ts'
import { readFully, withFile } from '../disk.ts'
import { MAX_SPAN } from './cursor.ts'
import type { Download } from './download.ts'
import type { Selection } from './selection.ts'

/**
 * Checks the files at `root` against the manifest's piece ids, which needs no transfer. The answer is `unsure` where a
 * piece also covers files that were not selected.
 */
export async function compareByHash(
  { manifest, layout, files }: Selection,
  root: RawPath,
  breather: Breather,
): Promise<'same' | 'different' | 'unsure'> {
  const selected = new Set(files.map(({ entry }) => entry))
  const buffer = Buffer.allocUnsafeSlow(manifest.pieceSize)
  let unsure = false
  for (let piece = 0; piece < layout.pieceCount; piece++) {
    const extents = [...layout.extents(...layout.blocksOfPiece(piece))]
    if (!extents.every(({ entry }) => selected.has(entry))) {
      unsure ||= extents.some(({ entry }) => selected.has(entry))
      continue
    }
    for (const { entry, position, offset, length } of extents) {
      if (!readAt(fsPath(root, entry.path), buffer.subarray(offset, offset + length), position)) return 'different'
      await breather.step()
    }
    const id = pieceIdOf(hashBlocks(buffer.subarray(0, layout.sizeOfPiece(piece))))
    if (id !== hashAt(manifest.pieceIds, piece)) return 'different'
  }
  return unsure ? 'unsure' : 'same'
}

/** Fetches the selection, and checks the files at `root` against the store's. */
export async function equalsDownload(download: Download, root: RawPath): Promise<boolean> {
  const [theirs, ours] = [Buffer.allocUnsafeSlow(MAX_SPAN), Buffer.allocUnsafeSlow(MAX_SPAN)]
  for await (const span of download.spans()) {
    const wanted = await download.read(span, theirs)
    const found = ours.subarray(0, wanted.length)
    if (!readAt(fsPath(root, span.entry.path), found, span.start) || !found.equals(wanted)) return false
  }
  return true
}

const readAt = (path: Buffer, bytes: Uint8Array, position: number): boolean =>
  withFile(path, 'r', (fd) => readFully(fd, bytes, position))
