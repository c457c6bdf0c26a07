import type { RangeSet } from '../../base/range-set.ts'
import type { Extent, Layout } from '../../content/layout.ts'
import { BLOCK_SIZE, MIB } from '../../content/limits.ts'
import type { Entry } from '../../content/manifest.ts'

export const MAX_RUN_BYTES = MIB

/** Blocks `start` up to `end`, all in one piece. */
export interface OutputRun {
  start: number
  end: number
  /** All that lies in them, since only a whole block can be hashed. */
  extents: Extent[]
  /** The part of that which was asked for. */
  wanted: Extent[]
}

/** Goes once through some files' blocks, as far as a fetch has come. */
export class Cursor {
  readonly #layout: Layout
  readonly #entries: Set<Entry>
  readonly #left: RangeSet

  constructor({ layout, entries }: { layout: Layout; entries: Entry[] }) {
    this.#layout = layout
    this.#entries = new Set(entries)
    this.#left = layout.blocksOfEntries(entries)
  }

  get blocksLeft(): number {
    return this.#left.size
  }

  /** The `ready` blocks that were not passed before, in order. A run at which the caller stops is not passed. */
  *advance(ready: RangeSet): Generator<OutputRun> {
    for (const [start, end] of this.#layout.runs(ready.intersect(this.#left), MAX_RUN_BYTES / BLOCK_SIZE)) {
      const extents = [...this.#layout.extents(start, end)]
      yield { start, end, extents, wanted: extents.filter(({ entry }) => this.#entries.has(entry)) }
      this.#left.delete(start, end)
    }
  }
}
