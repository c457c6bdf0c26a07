import type { Layout } from '../../content/layout.ts'
import { BLOCK_SIZE, MIB } from '../../content/limits.ts'
import type { Entry, FileEntry } from '../../content/manifest.ts'
import type { RangeSet } from '../../content/range-set.ts'

export const MAX_SPAN = MIB

/** Bytes `start` up to `end` of a file. */
export interface Span {
  entry: FileEntry
  start: number
  end: number
}

/** Goes once through some files' bytes, as far as a fetch has come. */
export class Cursor {
  readonly #layout: Layout
  readonly #entries: Set<Entry>
  readonly #blocksLeft: RangeSet

  constructor({ layout, entries }: { layout: Layout; entries: Entry[] }) {
    this.#layout = layout
    this.#entries = new Set(entries)
    this.#blocksLeft = layout.blocksOfEntries(entries)
  }

  /** What lies in the `ready` blocks and was not given before, in order. */
  *advance(ready: RangeSet): Generator<Span> {
    const blocks = ready.intersect(this.#blocksLeft)
    this.#blocksLeft.deleteAll(blocks)
    for (const run of this.#layout.runs(blocks, MAX_SPAN / BLOCK_SIZE)) {
      for (const { entry, position, length } of this.#layout.extents(...run)) {
        if (this.#entries.has(entry)) yield { entry, start: position, end: position + length }
      }
    }
  }
}
