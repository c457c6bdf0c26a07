import { accessSync, constants, readlinkSync, type Stats } from 'node:fs'
import type { Breather } from '../../content/breather.ts'
import { BcastdError } from '../../content/errors.ts'
import type { Entry } from '../../content/manifest.ts'
import { parentOf, type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { below, shown } from '../disk.ts'
import type { Selection } from './selection.ts'
import { namesIn, whatIsAt } from './target.ts'

/** How what lies at the output's path compares with what would be written there, going by names, types and sizes. */
export interface Survey {
  /** Nothing is there, or an empty directory for a directory. */
  vacant: boolean
  /** Everything is there, with nothing foreign: only the bytes may still differ. */
  alike: boolean
  /** Directories that exist already, and are filled in place. */
  merged: Set<RawPath>
  /** What lies in those and is no part of the broadcast. */
  foreign: RawPath[]
  /** Why not even `force` can write the output. */
  obstacle?: BcastdError
}

/** Never looks through a link: below one, nothing counts as there. */
export async function survey({ entries, manifest }: Selection, root: RawPath, breather: Breather): Promise<Survey> {
  const top = whatIsAt(root)
  const result: Survey = { vacant: !top, alike: Boolean(top), merged: new Set(), foreign: [] }
  if (!top) return result

  const own = new Set(manifest.entries.map(({ path }) => path))
  for (const entry of entries) {
    await breather.step()
    const at = below(root, entry.path)
    const found = entry.path === '' || result.merged.has(parentOf(entry.path)) ? whatIsAt(at) : undefined
    result.alike &&= found !== undefined && isAlike(entry, found, at)
    if (!found?.isDirectory()) continue

    const names = namesIn(at)
    if (found.dev !== top.dev) result.obstacle ??= inTheWay(at, 'is on another filesystem than the output')
    if (entry.type !== 'directory') {
      if (names.length > 0) result.obstacle ??= inTheWay(at, 'is a directory with files in it')
      continue
    }
    if (!isWritable(at)) result.obstacle ??= inTheWay(at, 'is not writable')
    if (entry.path === '') result.vacant = names.length === 0
    result.merged.add(entry.path)
    for (const name of names) if (!own.has(below(entry.path, name))) result.foreign.push(below(entry.path, name))
  }
  result.alike &&= result.foreign.length === 0
  return result
}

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
