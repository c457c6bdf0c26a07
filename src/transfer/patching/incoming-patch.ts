import { once } from 'node:events'
import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { RangeSet } from '../../base/range-set.ts'
import type { Scope } from '../../base/scope.ts'
import { blocksIn } from '../../content/hash.ts'
import { BLOCK_SIZE } from '../../content/limits.ts'
import { type RawPath, rawToBytes } from '../../content/raw-path.ts'
import type { Lease } from '../lease.ts'

/** A patch on its way in, whose start can be used before its end has come. */
export class IncomingPatch {
  readonly path: RawPath
  /** Fails with the scope. */
  readonly whole: Promise<unknown>
  fetchedBytes = 0
  readonly #lease: Lease
  readonly #signal: AbortSignal

  /** If the patch cannot be had, it aborts `scope`. */
  constructor(lease: Lease, scope: Scope) {
    const { tree, volume } = lease.content
    const onHeld = (blocks: RangeSet, isFetched: boolean) => {
      if (isFetched) this.fetchedBytes += volume.layout.sizeOfBlocks(blocks)
    }
    volume.on('held', onHeld)
    scope.defer(() => volume.off('held', onHeld))
    this.#lease = lease
    this.#signal = scope.signal
    this.path = tree.folder.absolute(tree.root)
    this.whole = lease.fetch({ signal: scope.signal })
    this.whole.catch((error: unknown) => scope.abort(error))
  }

  get hasCome(): boolean {
    const { held, layout } = this.#lease.content.volume
    return held.covers(0, layout.blockCount)
  }

  get sources(): number {
    return this.#lease.progress[0]?.sources ?? 0
  }

  /** Resolves once these bytes are in the file. */
  async until(start: number, end: number): Promise<void> {
    const { volume } = this.#lease.content
    const blocks = RangeSet.of(Math.floor(start / BLOCK_SIZE), blocksIn(end)).intersect(volume.layout.allBlocks)
    while (!blocks.deleteAll(volume.holdings.written).isEmpty) await once(volume, 'settled', { signal: this.#signal })
  }

  /** Gives fewer bytes if the patch ends sooner. */
  async read(start: number, end: number): Promise<Uint8Array> {
    if (start >= end) return new Uint8Array()
    await this.until(start, end)
    return buffer(createReadStream(rawToBytes(this.path), { start, end: end - 1 }))
  }
}
