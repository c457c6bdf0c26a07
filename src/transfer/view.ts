import { RangeSet } from '../base/range-set.ts'
import type { Copy } from '../store/copy.ts'
import type { Store } from '../store/store.ts'
import type { Volume } from '../store/volume.ts'
import type { BlockReader } from './link/block-sender.ts'
import type { Subject } from './subject.ts'

/** A subject's blocks in this node's store, numbered as its subscribers number them. */
export class View implements BlockReader {
  readonly copy: Copy
  readonly volume: Volume
  /** Set for one piece of a larger volume. */
  readonly #part?: { blocks: RangeSet; shift: number }

  static find(store: Store, { id, firstBlock }: Subject): View | undefined {
    const copy = store.copies.get(id)
    if (firstBlock === undefined) return copy?.contentVolume && new View(copy, copy.contentVolume)
    if (copy && firstBlock === 0) return new View(copy, copy.manifestVolume)
    const found = store.copies.locate(id)
    return (
      found &&
      new View(found.copy, found.volume, {
        blocks: RangeSet.of(found.start, found.end),
        shift: found.start - firstBlock,
      })
    )
  }

  private constructor(copy: Copy, volume: Volume, part?: { blocks: RangeSet; shift: number }) {
    this.copy = copy
    this.volume = volume
    this.#part = part
  }

  get isWholeVolume(): boolean {
    return !this.#part
  }

  get held(): RangeSet {
    return this.outward(this.volume.held)
  }

  /** From the volume's numbers to the subscribers'. */
  outward(blocks: RangeSet): RangeSet {
    return this.#part ? blocks.intersect(this.#part.blocks).shifted(-this.#part.shift) : blocks
  }

  /** From the subscribers' numbers to the volume's. */
  inward(block: number): number {
    return block + (this.#part?.shift ?? 0)
  }

  sizeOf(block: number): number {
    return this.volume.layout.sizeOfBlock(this.inward(block))
  }

  async read(start: number, into: Buffer[]): Promise<boolean> {
    const first = this.inward(start)
    await this.volume.read(first, into)
    return !this.copy.removed
  }

  packed(block: number): Buffer | undefined {
    return this.volume.inMemory(this.inward(block))?.packed
  }
}
