import { KIB } from './limits.ts'
import type { Entry } from './manifest.ts'

/** What something takes of a disk. A disk can run out of either. */
export interface Footprint {
  bytes: number
  inodes: number
}

/** The unit in which nearly every Linux filesystem gives out space. */
export const DISK_BLOCK = 4 * KIB

export const onDisk = (bytes: number): number => Math.ceil(bytes / DISK_BLOCK) * DISK_BLOCK

/** A link's target fits in its inode, as a rule. */
export function footprintOf(entries: Entry[]): Footprint {
  let bytes = 0
  for (const entry of entries) {
    if (entry.type !== 'link') bytes += entry.type === 'file' ? onDisk(entry.size) : DISK_BLOCK
  }
  return { bytes, inodes: entries.length }
}
