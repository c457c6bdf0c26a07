import { DISK_BLOCK, type Footprint, onDisk } from '../base/footprint.ts'
import type { RangeSet } from '../base/range-set.ts'
// What the parts of a copy take of the disk.
import { TimeSlice } from '../base/time-slice.ts'
import type { CopyFolder } from '../blocks/copy-folder.ts'
import { footprintOf } from '../content/entries.ts'
import type { Layout } from '../content/layout.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { Entry } from '../content/manifest.ts'
import type { RawPath } from '../content/raw-path.ts'

export const NOTHING: Footprint = { bytes: 0, inodes: 0 }

export const sum = (...parts: Footprint[]): Footprint =>
  parts.reduce((a, b) => ({ bytes: a.bytes + b.bytes, inodes: a.inodes + b.inodes }), NOTHING)

/** The folder, its `data` and its label. */
export const FOLDER: Footprint = { bytes: 3 * DISK_BLOCK, inodes: 3 }

/** Directories, links and empty files. */
export const skeletonOf = (entries: Entry[]): Footprint =>
  footprintOf(entries.filter((entry) => entry.type !== 'file' || entry.size === 0))

/** What files take beyond their bytes. A file's inode, and the rest of its last disk block, go with its last block. */
export function overheadOf(layout: Layout, blocks: RangeSet): Footprint {
  const overhead = { ...NOTHING }
  for (const { entry, address } of layout.files) {
    if (!blocks.has(Math.floor((address + entry.size - 1) / BLOCK_SIZE))) continue
    overhead.bytes += onDisk(entry.size) - entry.size
    overhead.inodes++
  }
  return overhead
}

/** As `du` does. A file with a second name is the copy's own, as in a view. */
export async function measure(folder: CopyFolder, top: RawPath): Promise<Footprint> {
  const timeSlice = new TimeSlice()
  const total = { ...NOTHING }
  const ahead = [top]
  for (let path = ahead.pop(); path !== undefined; path = ahead.pop()) {
    const stats = folder.lstat(path)
    if (!stats) continue
    total.inodes++
    if (!stats.isDirectory()) total.bytes += stats.nlink > 1 ? 0 : stats.blocks * 512
    else {
      total.bytes += DISK_BLOCK
      for (const name of folder.list(path)) ahead.push(`${path}/${name}`)
    }
    await timeSlice.step()
  }
  return total
}
