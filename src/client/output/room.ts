import { statSync } from 'node:fs'
import { folderPaths } from '../../content/folder.ts'
import { fsPath, type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { below, canClone, measureRoom, noSpace, type Room } from '../disk.ts'
import type { WorkDirectory } from '../work-directory.ts'
import type { Download } from './download.ts'
import type { Selection } from './selection.ts'

/** Refuses an output that will not fit in `directory`, beside what the fetch adds to a store on the same disk. */
export async function requireRoom(download: Download, directory: RawPath, staging: WorkDirectory): Promise<Room> {
  const { selection } = download
  const alone = measureRoom(directory, selection.size)
  if (alone.needed > alone.free) throw noSpace(alone)
  if (2 * alone.needed <= alone.free || !(await competesWithStore(selection, staging))) return alone

  // The store may evict as much as it takes in. It has done so once the first bytes are here.
  for await (const _ of download.spans()) break
  const growth = unstoredBytes(selection)
  const both = measureRoom(directory, selection.size + growth)
  if (both.needed > both.free) throw noSpace(both, growth > 0 ? ' for the output and the store' : '')
  return both
}

/** A clone shares the stored file's blocks. */
async function competesWithStore({ folder }: Selection, { path }: WorkDirectory): Promise<boolean> {
  if (statSync(folder).dev !== statSync(rawToBytes(path)).dev) return false
  return !(await canClone(folderPaths(folder).manifest, below(path, 'trial')))
}

/** The store's files are sparse until their blocks arrive. */
function unstoredBytes({ files, storedRoot }: Selection): number {
  return files.reduce((sum, { entry }) => {
    const blocks = statSync(fsPath(storedRoot, entry.path), { throwIfNoEntry: false })?.blocks ?? 0
    return sum + Math.max(0, entry.size - blocks * 512)
  }, 0)
}
