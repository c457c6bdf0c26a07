import { accessSync, constants, readdirSync, readlinkSync, type Stats } from 'node:fs'
import { BcastdError } from '../../base/errors.ts'
import type { TimeSlice } from '../../base/time-slice.ts'
import type { Entry } from '../../content/manifest.ts'
import { parentOf, type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { below, shown } from '../disk.ts'
import { findMounts } from './mounts.ts'
import type { Selection } from './selection.ts'
import { isStaging } from './staging.ts'
import { whatIsAt } from './target.ts'

/** How what lies at the output's path compares with what would be written there, going by names, types and sizes. */
export interface Existing {
  /** The entries that are there already, and of which only the bytes may still differ. */
  alike: Entry[]
  /** Something else is in an entry's place. */
  differs: boolean
  /** Directories that exist already, and are filled in place. */
  merged: Set<RawPath>
  /** What lies in those and is no part of the broadcast. */
  foreign: RawPath[]
  /** They also have parts of the broadcast that were not selected. */
  hasUnselected: boolean
  /** Why not even `force` can write the output. */
  obstacle?: BcastdError
}

/** Never looks through a link: below one, nothing counts as there. */
export async function findExisting(
  { entries, manifest }: Selection,
  root: RawPath,
  timeSlice: TimeSlice,
): Promise<Existing> {
  const top = whatIsAt(root)
  const result: Existing = { alike: [], differs: false, merged: new Set(), foreign: [], hasUnselected: false }
  if (!top) return result

  const isMount = findMounts()
  const own = pathsOf(manifest.entries)
  const selected = entries === manifest.entries ? own : pathsOf(entries)
  for (const entry of entries) {
    await timeSlice.step()
    const at = below(root, entry.path)
    const found = entry.path === '' || result.merged.has(parentOf(entry.path)) ? whatIsAt(at) : undefined
    if (!found) continue
    if (isAlike(entry, found, at)) result.alike.push(entry)
    else result.differs = true
    // No rename replaces a mount, or leads into one.
    if (!(entry.path === '' && found.isDirectory()) && isMount(at)) result.obstacle ??= inTheWay(at, 'is a mount point')
    if (!found.isDirectory()) continue

    const names = readdirSync(rawToBytes(at), 'latin1')
    if (found.dev !== top.dev) result.obstacle ??= inTheWay(at, 'is on another filesystem than the output')
    if (entry.type !== 'directory') {
      if (names.length > 0) result.obstacle ??= inTheWay(at, 'is a directory with files in it')
      continue
    }
    if (!isWritable(at)) result.obstacle ??= inTheWay(at, 'is not writable')
    result.merged.add(entry.path)
    for (const name of names) {
      const path = below(entry.path, name)
      if (selected.has(path) || isIgnored(name)) continue
      if (own.has(path)) result.hasUnselected = true
      else result.foreign.push(path)
    }
  }
  return result
}

const pathsOf = (entries: Entry[]): Set<RawPath> => new Set(entries.map(({ path }) => path))

/** What a fresh mount point has, and other downloads that are under way or were killed. */
const isIgnored = (name: RawPath): boolean => name === 'lost+found' || isStaging(name)

function isAlike(entry: Entry, found: Stats, at: RawPath): boolean {
  if (entry.type === 'directory') return found.isDirectory()
  if (entry.type === 'link') return found.isSymbolicLink() && readlinkSync(rawToBytes(at), 'latin1') === entry.target
  return found.isFile() && found.size === entry.size && (!entry.executable || (found.mode & 0o111) !== 0)
}

function isWritable(directory: RawPath): boolean {
  try {
    accessSync(rawToBytes(directory), constants.W_OK)
    return true
  } catch {
    return false
  }
}

const inTheWay = (path: RawPath, reason: string): BcastdError =>
  new BcastdError('path', `${shown(path)} ${reason}: move it away, or choose another output with -o`)
