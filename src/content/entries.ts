import type { Entry } from './manifest.ts'
import { bisect } from './range-set.ts'
import type { RawPath } from './raw-path.ts'

/** Where `path` is, or would be, among entries that are sorted as a manifest's are. */
export const indexOfPath = (entries: Entry[], path: RawPath): number =>
  bisect(entries.length, (index) => entries[index]!.path >= path)

export function entryAt(entries: Entry[], path: RawPath): Entry | undefined {
  const entry = entries[indexOfPath(entries, path)]
  return entry?.path === path ? entry : undefined
}
