import type { RangeSet } from '../base/range-set.ts'
import { RUN_BLOCKS, type Volume } from './volume.ts'

export interface LocalSource {
  from: { read(start: number, into: Buffer[]): Promise<unknown> }
  /** In the numbering of the volume that receives them. */
  blocks: RangeSet
  /** Add this to a block's number there to get its number in `from`. */
  shift: number
}

/** Copies blocks that this machine has already. They are verified like any others, and wrong ones are left out. */
export async function copyBlocks(
  { from, blocks, shift }: LocalSource,
  to: Volume,
  signal?: AbortSignal,
): Promise<void> {
  for (const [start, end] of to.layout.runs(blocks, RUN_BLOCKS)) {
    signal?.throwIfAborted()
    if (to.held.covers(start, end)) continue
    const buffers = to.buffersFor(start, end)
    await from.read(start + shift, buffers)
    for (const [offset, bytes] of buffers.entries()) to.put(start + offset, { bytes })
    if (to.backlog > 4 * RUN_BLOCKS) await to.flush()
  }
}
