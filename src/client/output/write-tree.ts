import { mkdirSync, symlinkSync } from 'node:fs'
import type { TimeSlice } from '../../base/time-slice.ts'
import { writeFully } from '../../base/write-fully.ts'
import type { FileEntry } from '../../content/manifest.ts'
import { fsPath, type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { withFile } from '../disk.ts'
import type { Clones } from './clones.ts'
import { createEmpty, modeOf } from './create-file.ts'
import type { StoreReader } from './store-reader.ts'

/** Writes the selection at `root`, where nothing may exist yet, while it is being fetched. */
export async function writeTree(
  reader: StoreReader,
  root: RawPath,
  { clones, timeSlice }: { clones?: Clones; timeSlice: TimeSlice },
): Promise<void> {
  const { entries } = reader.selection
  for (const entry of entries) {
    if (entry.type === 'directory') mkdirSync(fsPath(root, entry.path))
    await timeSlice.step()
  }

  const bytesLeft = new Map<FileEntry, number>()
  for await (const { entry, position, bytes } of reader.spans({ anyOrder: true, clones })) {
    const exists = bytesLeft.has(entry) || clones?.has(entry)
    withFile(fsPath(root, entry.path), exists ? 'r+' : 'wx', (fd) => writeFully(fd, bytes, position), modeOf(entry))
    const left = (bytesLeft.get(entry) ?? entry.size) - bytes.length
    if (left > 0) bytesLeft.set(entry, left)
    else bytesLeft.delete(entry)
  }

  // Links come last, so that nothing is written through one where the filesystem takes two names for the same.
  for (const entry of entries) {
    if (entry.type === 'file' && entry.size === 0) createEmpty(fsPath(root, entry.path), entry)
    await timeSlice.step()
  }
  for (const entry of entries) {
    if (entry.type === 'link') symlinkSync(rawToBytes(entry.target), fsPath(root, entry.path))
    await timeSlice.step()
  }
}
