import type { BigIntStats } from 'node:fs'
import { BcastdError } from '../../content/errors.ts'
import type { Entry, FileEntry } from '../../content/manifest.ts'
import type { RawPath } from '../../content/raw-path.ts'
import { shown } from '../disk.ts'

export interface SourceFile extends FileEntry {
  /** Where to read it. */
  from: RawPath
  stamp: string
}

/** What a walk found to publish. */
export interface Source {
  name: RawPath
  /** As a manifest lists them. Each file is a `SourceFile`. */
  entries: Entry[]
  size: number
}

/** Differs once a file is replaced or written to. Unlike the modification time, the change time cannot be set back. */
export const stampOf = ({ ino, size, mtimeNs, ctimeNs }: BigIntStats): string => [ino, size, mtimeNs, ctimeNs].join()

export const changed = (path: RawPath): BcastdError =>
  new BcastdError('path', `${shown(path)} changed while it was being read: publish it once nothing writes to it`)
