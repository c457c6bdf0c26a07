import { DISK_BLOCK, type Footprint, onDisk } from '../base/footprint.ts'
import { bisect } from '../base/range-set.ts'
import type { Entry } from './manifest.ts'
import type { RawPath } from './raw-path.ts'

/** Where `path` is, or would be, among entries that are sorted as a manifest's are. */
export const indexOfPath = (entries: Entry[], path: RawPath): number =>
  bisect(entries.length, (index) => entries[index]!.path >= path)

export function entryAt(entries: Entry[], path: RawPath): Entry | undefined {
  const entry = entries[indexOfPath(entries, path)]
  return entry?.path === path ? entry : undefined
}

/** A link's target fits in its inode, as a rule. */
export function footprintOf(entries: Entry[]): Footprint {
  let bytes = 0
  for (const entry of entries) {
    if (entry.type !== 'link') bytes += entry.type === 'file' ? onDisk(entry.size) : DISK_BLOCK
  }
  return { bytes, inodes: entries.length }
}
