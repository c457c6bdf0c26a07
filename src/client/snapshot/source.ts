import type { Entry, FileEntry } from '../../content/manifest.ts'
import type { RawPath } from '../../content/raw-path.ts'
import { below } from '../disk.ts'

/** Something on disk and its place in the tree: the root, or what a dereferenced link led to. */
export interface Graft {
  real: RawPath
  path: RawPath
  outer?: Graft
}

/** A path in the tree, and the innermost graft that it lies in. */
export interface TreePlace {
  path: RawPath
  graft: Graft
}

export interface SourceFile extends FileEntry, TreePlace {
  stamp: number
}

/** What a walk found to publish. */
export interface SourceTree {
  name: RawPath
  /** As a manifest lists them. Each file is a `SourceFile`. */
  entries: Entry[]
  size: number
}

/** Where it is on disk, with no link before its last name. Worked out each time, as a million of these add up. */
export const locate = ({ path, graft }: TreePlace): RawPath =>
  below(graft.real, path.slice(graft.path.length).replace(/^\//, ''))
