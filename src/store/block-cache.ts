import { LRUCache } from 'lru-cache'
import { type Block, release } from '../blocks/buffer-pool.ts'
import { BLOCK_SIZE } from '../content/limits.ts'

/** The blocks that arrived last, which are the ones that neighbours are about to ask for. */
export class BlockCache {
  readonly #blocks?: LRUCache<number, Block>

  constructor(maxSize: number) {
    if (maxSize < 2 * BLOCK_SIZE) return
    this.#blocks = new LRUCache({
      maxSize,
      sizeCalculation: ({ packed }) => (packed ? 2 : 1) * BLOCK_SIZE,
      dispose: release,
    })
  }

  /** Valid only until the next `keep`. */
  peek(key: number): Block | undefined {
    return this.#blocks?.peek(key)
  }

  keep(key: number, block: Block): void {
    if (this.#blocks) this.#blocks.set(key, block)
    else release(block)
  }

  forget(key: number): void {
    this.#blocks?.delete(key)
  }
}
