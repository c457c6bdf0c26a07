import { RangeSet } from '../base/range-set.ts'
import { type Block, release } from '../blocks/buffer-pool.ts'

/** Blocks wait this long for neighbours to be written with, unless a whole batch is there sooner. */
const DELAY_MS = 200
const BATCH_BLOCKS = 32
/** Long, because the disk idles after each write until the event loop comes round to start the next. */
const MAX_RUN_BLOCKS = 256

export interface WriteTarget {
  write(start: number, blocks: Buffer[]): Promise<void>
  /** The blocks are in the files, and are now the target's. */
  wrote(start: number, blocks: Block[]): void
  /** No more writes follow for now. */
  rest(): void
  /** Everything that was waiting is lost. */
  fail(blocks: RangeSet, error: unknown): void
}

/** Holds verified blocks until they are in the files, so that the network never waits for the disk. */
export class WriteBehind {
  readonly #target: WriteTarget
  readonly #blocks = new Map<number, Block>()
  readonly #waiting = new RangeSet()
  #timer?: NodeJS.Timeout
  #writing?: Promise<void>

  constructor(target: WriteTarget) {
    this.#target = target
  }

  get size(): number {
    return this.#blocks.size
  }

  get(index: number): Block | undefined {
    return this.#blocks.get(index)
  }

  add(index: number, block: Block): void {
    this.#blocks.set(index, block)
    this.#waiting.add(index)
    if (this.size >= BATCH_BLOCKS) this.#start()
    else this.#startSoon()
  }

  /** Resolves once all that waits now has been written or has failed. */
  async flush(): Promise<void> {
    await this.#writing
    this.#start()
    await this.#writing
  }

  #startSoon(): void {
    this.#timer ??= setTimeout(() => this.#start(), DELAY_MS)
  }

  #start(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
    if (this.#writing || this.#waiting.isEmpty) return
    this.#writing = this.#writeWaiting().finally(() => {
      this.#writing = undefined
      if (this.size >= BATCH_BLOCKS) this.#start()
      else if (this.size > 0) this.#startSoon()
    })
  }

  async #writeWaiting(): Promise<void> {
    try {
      for (const [first, last] of this.#waiting.clone()) {
        for (let start = first; start < last; start += MAX_RUN_BLOCKS)
          await this.#writeRun(start, Math.min(last, start + MAX_RUN_BLOCKS))
      }
      this.#target.rest()
    } catch (error) {
      const lost = this.#waiting.clone()
      for (const block of this.#blocks.values()) release(block)
      this.#blocks.clear()
      this.#waiting.deleteAll(lost)
      this.#target.fail(lost, error)
      this.#target.rest()
    }
  }

  async #writeRun(start: number, end: number): Promise<void> {
    const blocks = Array.from({ length: end - start }, (_, offset) => this.#blocks.get(start + offset)!)
    await this.#target.write(
      start,
      blocks.map(({ bytes }) => bytes),
    )
    this.#waiting.delete(start, end)
    for (let index = start; index < end; index++) this.#blocks.delete(index)
    this.#target.wrote(start, blocks)
  }
}
