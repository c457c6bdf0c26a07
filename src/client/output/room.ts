import { statSync } from 'node:fs'
import { type Footprint, onDisk } from '../../base/footprint.ts'
import { footprintOf } from '../../content/entries.ts'
import { fsPath, type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { fits, measureRoom, noSpace, type Room } from '../disk.ts'
import type { Clones } from './clones.ts'
import type { Selection } from './selection.ts'
import type { StoreReader } from './store-reader.ts'

/** Refuses an output that will not fit in `directory`, beside what the fetch adds to a store on the same disk. */
export async function requireRoom(reader: StoreReader, directory: RawPath, clones?: Clones): Promise<Room> {
  const { selection } = reader
  const whole = footprintOf(selection.entries)
  const output = { ...whole, bytes: whole.bytes - footprintOf(clones?.planned ?? []).bytes }
  const alone = measureRoom(directory, output)
  if (!fits(alone)) throw noSpace(alone)
  if (fits({ ...alone, needed: sum(output, whole) })) return alone
  if (statSync(selection.folder).dev !== statSync(rawToBytes(directory)).dev) return alone

  // The store may evict as much as it takes in. It has done so once the first bytes are here.
  for await (const _ of reader.spans()) break
  const growth = unstored(selection)
  const both = measureRoom(directory, sum(output, growth))
  if (!fits(both)) throw noSpace(both, growth.bytes > 0 ? ' for the output and the store' : '')
  return both
}

const sum = (a: Footprint, b: Footprint): Footprint => ({ bytes: a.bytes + b.bytes, inodes: a.inodes + b.inodes })

/** The store's files are missing or sparse until their blocks arrive. */
function unstored({ files, storedRoot }: Selection): Footprint {
  const growth = { bytes: 0, inodes: 0 }
  for (const { entry } of files) {
    const found = statSync(fsPath(storedRoot, entry.path), { throwIfNoEntry: false })
    growth.bytes += Math.max(0, onDisk(entry.size) - (found?.blocks ?? 0) * 512)
    if (!found) growth.inodes++
  }
  return growth
}
