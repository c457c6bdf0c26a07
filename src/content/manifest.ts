// content/ says what a broadcast is, for the client and the daemon alike, and owns no state. A manifest lists the files,
// layout.ts maps those to blocks and pieces, hash.ts gives each its id, and reference.ts parses the names that users type.
import type { RawPath } from './raw-path.ts'

export const KINDS = ['file', 'directory', 'value'] as const
export type Kind = (typeof KINDS)[number]

export interface FileEntry {
  type: 'file'
  path: RawPath
  size: number
  executable: boolean
}

export type Entry = FileEntry | { type: 'directory'; path: RawPath } | { type: 'link'; path: RawPath; target: RawPath }

/** What a broadcast consists of. The hash of its encoded form is the broadcast's digest. */
export interface Manifest {
  kind: Kind
  /** The root's own name, such as `model.bin`. */
  name: RawPath
  /** How a value was serialised. Empty for files and directories. */
  encoding: string
  pieceSize: number
  /** Sorted by path. The first is the root, whose path is empty: a directory, or the only file. */
  entries: Entry[]
  /** One hash for each piece of the layout, end to end. */
  pieceIds: Buffer<ArrayBuffer>
}

export const byPath = (a: Entry, b: Entry): number => (a.path < b.path ? -1 : Number(a.path > b.path))

export const isFile = (entry: Entry): entry is FileEntry => entry.type === 'file'

export const sizeOf = (entry: Entry): number => (isFile(entry) ? entry.size : 0)
