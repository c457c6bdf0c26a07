import type { TimeSlice } from '../../base/time-slice.ts'
import { hashAt, hashBlocks, pieceIdOf } from '../../content/hash.ts'
import type { Entry } from '../../content/manifest.ts'
import { fsPath, type RawPath } from '../../content/raw-path.ts'
import { readFully, withFile } from '../disk.ts'
import { MAX_RUN_BYTES } from './cursor.ts'
import type { Selection } from './selection.ts'
import type { StoreReader } from './store-reader.ts'

/** Some of a selection's entries, as they lie below `root`. */
interface Existing {
  root: RawPath
  entries: Entry[]
}

/**
 * Checks the files against the manifest's piece ids, which needs no transfer. The answer is `unsure` where a
 * piece also covers other files.
 */
export async function compareByHash(
  { manifest, layout }: Selection,
  { root, entries }: Existing,
  timeSlice: TimeSlice,
): Promise<'same' | 'different' | 'unsure'> {
  const selected = new Set(entries)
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
      await timeSlice.step()
    }
    const id = pieceIdOf(hashBlocks(buffer.subarray(0, layout.sizeOfPiece(piece))))
    if (id !== hashAt(manifest.pieceIds, piece)) return 'different'
  }
  return unsure ? 'unsure' : 'same'
}

/** Fetches the selection, and checks the files against the store's. */
export async function equalsFetched(reader: StoreReader, { root, entries }: Existing): Promise<boolean> {
  const buffer = Buffer.allocUnsafeSlow(MAX_RUN_BYTES)
  for await (const { entry, position, bytes } of reader.spans({ entries })) {
    const found = buffer.subarray(0, bytes.length)
    if (!readAt(fsPath(root, entry.path), found, position) || !found.equals(bytes)) return false
  }
  return true
}

const readAt = (path: Buffer, bytes: Uint8Array, position: number): boolean =>
  withFile(path, 'r', (fd) => readFully(fd, bytes, position))
