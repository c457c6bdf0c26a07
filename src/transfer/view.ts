import { RangeSet } from '../base/range-set.ts'
import type { Copy } from '../store/copy.ts'
import type { Store } from '../store/store.ts'
import type { Volume } from '../store/volume.ts'
import type { Subject } from './subject.ts'

/** A subject's blocks in this node's store, numbered as its subscribers number them. */
export class View {
  readonly copy: Copy
  readonly volume: Volume
  /** Whether the subject is a broadcast's content, and not a manifest or a piece. */
  readonly isContent: boolean
  /** Set for one piece of a larger volume. */
  readonly #part?: { blocks: RangeSet; shift: number }

  static find(store: Store, { id, firstBlock }: Subject): View | undefined {
    const copy = store.copies.get(id)
    if (firstBlock === undefined) return copy?.contentVolume && new View(copy, copy.contentVolume, true)
    if (copy && firstBlock === 0) return new View(copy, copy.manifestVolume, false)
    const found = store.copies.locate(id)
    const part = found && { blocks: RangeSet.of(found.start, found.end), shift: found.start - firstBlock }
    return found && new View(found.copy, found.volume, false, part)
  }

  private constructor(copy: Copy, volume: Volume, isContent: boolean, part?: { blocks: RangeSet; shift: number }) {
    this.copy = copy
    this.volume = volume
    this.isContent = isContent
    this.#part = part
  }

  get held(): RangeSet {
    return this.outward(this.volume.held)
  }

  /** From the volume's numbers to the subscribers'. */
  outward(blocks: RangeSet): RangeSet {
    return this.#part ? blocks.intersect(this.#part.blocks).shifted(-this.#part.shift) : blocks
  }

  /** From the subscribers' numbers to the volume's. */
  inward(blocks: RangeSet): RangeSet {
    return this.#part ? blocks.shifted(this.#part.shift).intersect(this.#part.blocks) : blocks
  }
}
