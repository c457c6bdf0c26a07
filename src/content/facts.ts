import type { Kind } from './manifest.ts'

/** What is known of some content before it has a name: the store works it out, and the catalog records it. */
export interface Facts {
  digest: string
  manifestSize: number
  kind: Kind
  filename: string
  size: number
  pieces: number
  /** The digest of the version that a patch for it leads from. */
  base?: string
}
