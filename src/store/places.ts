import type { Range } from '../base/range-set.ts'
import { type CopyFolder, under } from '../blocks/copy-folder.ts'
import type { Place } from '../blocks/jobs.ts'
import { StampTable } from '../blocks/stamp-table.ts'
import type { Layout } from '../content/layout.ts'
import type { RawPath } from '../content/raw-path.ts'
import type { Stamps } from './stamps.ts'

/** Files that are laid out as blocks. */
export interface FileTree {
  folder: CopyFolder
  /** In the folder. */
  root: RawPath
  layout: Layout
  /** A manifest or a draft has none. */
  stamps?: Stamps
}

/** For those: a stamp that is void stays so. */
export const UNSTAMPED = StampTable.ofSize(1)

export function placeOf({ folder, root, layout, stamps }: FileTree, blocks: Range): Place {
  const ranges = Array.from(layout.extents(...blocks), ({ entry, position, offset, length }) => {
    const { size, executable } = entry
    return {
      path: under(root, entry.path),
      size,
      executable,
      stamp: stamps?.placeOf(entry) ?? 0,
      position,
      offset,
      length,
    }
  })
  return { folder: folder.path, stamps: (stamps?.table ?? UNSTAMPED).memory, ranges }
}
