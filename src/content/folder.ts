import { join } from 'node:path'
import { type RawPath, rawFromText } from './raw-path.ts'

/** Files in the store are read-only. The store's own directory decides who can reach them. */
export const storedMode = (executable: boolean): number => (executable ? 0o555 : 0o444)

/** What lies in a broadcast's folder in the store, and in a draft, which becomes such a folder when it is published. */
export function folderPaths(folder: string) {
  const data = join(folder, 'data')
  return {
    manifest: join(folder, 'manifest'),
    /** Only in a draft: the hashes of all blocks, end to end. */
    hashes: join(folder, 'hashes'),
    data,
    root: (name: RawPath): RawPath => `${rawFromText(data)}/${name}`,
  }
}
