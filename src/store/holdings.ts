import { RangeSet } from '../base/range-set.ts'

/** How far each block has come. Each set lies within the one before. */
export class Holdings {
  /** Verified, and readable through the volume. */
  readonly held: RangeSet
  /** In the files, where other processes can read it. */
  readonly written: RangeSet
  /** On the disk itself. Only this is claimed in the index. */
  readonly synced: RangeSet
  heldBytes: number
  syncedBytes: number

  constructor(edges: number[] = [], bytes = 0) {
    this.synced = RangeSet.fromEdges(edges)
    this.written = this.synced.clone()
    this.held = this.synced.clone()
    this.heldBytes = this.syncedBytes = bytes
  }
}
