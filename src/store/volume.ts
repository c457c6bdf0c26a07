import { EventEmitter } from 'node:events'
import { RangeSet } from '../base/range-set.ts'
import { type Block, blockPool, release } from '../blocks/buffer-pool.ts'
import { asBuffer, hashAt, hashBlocks, pieceIdOf, sha256 } from '../content/hash.ts'
import type { Layout } from '../content/layout.ts'
import type { BlockCache } from './block-cache.ts'
import { FileTree, type FileTreeOptions } from './file-tree.ts'
import type { Holdings } from './holdings.ts'
import type { StoreIndex } from './store-index.ts'
import { WriteBehind } from './write-behind.ts'

/** How many blocks are read at a time for checking or copying. */
export const RUN_BLOCKS = 16

export interface VolumeOptions extends FileTreeOptions {
  digest: string
  inManifest: boolean
  pieceIds: Buffer
  holdings: Holdings
}

interface VolumeEvents {
  held: [block: number]
  /** All of a piece is held. */
  piece: [piece: number]
  written: []
  lost: [blocks: RangeSet]
  /** A write failed. What it would have written has been `lost`. */
  failed: [error: unknown]
}

/** More than any volume has. */
const MAX_BLOCKS = 2 ** 27
let volumesMade = 0

/** The blocks of one manifest or of one broadcast's content. Nothing gets in without matching its hash. */
export class Volume extends EventEmitter<VolumeEvents> {
  readonly layout: Layout
  readonly holdings: Holdings
  readonly tree: FileTree
  readonly #index: StoreIndex
  readonly #cache: BlockCache
  readonly #options: VolumeOptions
  readonly #unwritten: WriteBehind
  readonly #serial = volumesMade++
  /** The piece that was looked up last, which the next block most likely belongs to. */
  #recent?: { piece: number; hashes: Buffer }
  #closed = false

  constructor({ index, cache }: { index: StoreIndex; cache: BlockCache }, options: VolumeOptions) {
    super()
    this.setMaxListeners(0)
    this.#index = index
    this.#cache = cache
    this.#options = options
    this.layout = options.layout
    this.holdings = options.holdings
    this.tree = new FileTree(options)
    this.#unwritten = new WriteBehind({
      write: (start, blocks) => this.tree.write(start, blocks, this.holdings.written),
      wrote: (start, blocks) => {
        if (this.tree.abandoned) return
        blocks.forEach((block, offset) => cache.keep(this.#key(start + offset), block))
        this.holdings.written.add(start, start + blocks.length)
        this.emit('written')
      },
      rest: () => this.tree.rest(),
      fail: (blocks, error) => {
        this.lose(blocks)
        this.emit('failed', error)
      },
    })
  }

  get digest(): string {
    return this.#options.digest
  }

  get held(): RangeSet {
    return this.holdings.held
  }

  /** Blocks that are in memory because the disk has not caught up. */
  get backlog(): number {
    return this.#unwritten.size
  }

  pieceId(piece: number): string {
    return hashAt(this.#options.pieceIds, piece)
  }

  hashesOf(piece: number): Buffer | undefined {
    if (this.#recent?.piece === piece) return this.#recent.hashes
    const record = this.#index.piece(this.pieceId(piece))
    this.#recent = record && { piece, hashes: asBuffer(record.hashes) }
    return this.#recent?.hashes
  }

  hashOfBlock(index: number): string | undefined {
    const piece = this.layout.pieceOf(index)
    const hashes = this.hashesOf(piece)
    return hashes && hashAt(hashes, index - this.layout.blocksOfPiece(piece)[0])
  }

  /** Keeps a piece's block hashes if they match its id. */
  learnHashes(piece: number, hashes: Uint8Array): boolean {
    if (pieceIdOf(hashes) !== this.pieceId(piece)) return false
    if (!this.#closed) this.#addPlace(piece, hashes)
    return true
  }

  /** Whether a piece's block hashes are known. They then stay, even if the copy that brought them is removed. */
  keepHashes(piece: number): boolean {
    const hashes = this.hashesOf(piece)
    if (hashes && !this.#closed) this.#addPlace(piece, hashes)
    return hashes !== undefined
  }

  matches(index: number, bytes: Buffer): boolean {
    return bytes.length === this.layout.sizeOfBlock(index) && sha256(bytes) === this.hashOfBlock(index)
  }

  /** Takes over `block`. Returns false if it is not the block that belongs at `index`. */
  put(index: number, block: Block): boolean {
    const piece = this.layout.pieceOf(index)
    const right = this.matches(index, block.bytes)
    if (!right || this.#closed || this.held.has(index)) {
      release(block)
      return right
    }
    const [start, end] = this.layout.blocksOfPiece(piece)
    if (this.held.next(start) >= end) this.#addPlace(piece, this.hashesOf(piece)!)
    this.#unwritten.add(index, block)
    this.#hold(index, piece, block.bytes.length)
    return true
  }

  /** For files that were hashed on their way in. */
  assumeWritten(): void {
    const { allBlocks, size, pieceCount } = this.layout
    this.held.addAll(allBlocks)
    this.holdings.written.addAll(allBlocks)
    this.holdings.heldBytes = size
    for (let piece = 0; piece < pieceCount; piece++) this.emit('piece', piece)
  }

  /** Valid only until the next await. */
  inMemory(index: number): Block | undefined {
    return this.#unwritten.get(index) ?? this.#cache.peek(this.#key(index))
  }

  /** Fills one buffer per block, from block `start` on, without checking them. */
  async read(start: number, into: Buffer[]): Promise<void> {
    const onDisk = new RangeSet()
    for (const [offset, buffer] of into.entries()) {
      const block = this.inMemory(start + offset)
      if (block) block.bytes.copy(buffer)
      else onDisk.add(offset)
    }
    for (const [from, to] of onDisk) await this.tree.read(start + from, into.slice(from, to))
  }

  /** A pooled buffer of the right size for each block. */
  buffersFor(start: number, end: number): Buffer[] {
    return Array.from({ length: end - start }, (_, offset) =>
      blockPool.take().subarray(0, this.layout.sizeOfBlock(start + offset)),
    )
  }

  /** Hashes what the files hold of `blocks`, and loses and returns those that are damaged. */
  async check(
    blocks: RangeSet,
    options: { signal?: AbortSignal; onChecked?(end: number): void } = {},
  ): Promise<RangeSet> {
    const damaged = new RangeSet()
    for (const [start, end] of this.layout.runs(blocks.intersect(this.holdings.written), RUN_BLOCKS)) {
      options.signal?.throwIfAborted()
      const buffers = this.buffersFor(start, end)
      const wrong = await this.tree.read(start, buffers)
      for (const [offset, bytes] of buffers.entries()) {
        if (!this.matches(start + offset, bytes)) wrong.add(start + offset)
        blockPool.give(bytes)
      }
      damaged.addAll(wrong)
      this.lose(wrong.intersect(this.holdings.written))
      options.onChecked?.(end)
    }
    return damaged
  }

  /**
   * Takes in those of `blocks` that the files have right though they are not held, as after a crash or with an older
   * index. A piece whose block hashes are unknown must be there whole, and is tried only with `anyPiece`.
   */
  async reclaim(blocks: RangeSet, { anyPiece, signal }: { anyPiece: boolean; signal?: AbortSignal }): Promise<void> {
    for (const { piece, start, end } of this.layout.splitByPiece(blocks.minus(this.held))) {
      const known = this.keepHashes(piece)
      if (!known && !anyPiece) continue
      const [from, to] = known ? [start, end] : this.layout.blocksOfPiece(piece)
      const { hashes, missing } = await this.#hashFiles(from, to, signal)
      if (!known && !this.learnHashes(piece, hashes)) continue
      for (let block = from; block < to; block++) {
        if (!missing.has(block) && hashAt(hashes, block - from) === this.hashOfBlock(block)) this.#regain(block)
      }
    }
  }

  lose(blocks: RangeSet): void {
    const { held, written, synced } = this.holdings
    const lost = blocks.intersect(held)
    if (lost.isEmpty) return
    this.holdings.heldBytes -= this.layout.sizeOfBlocks(lost)
    this.holdings.syncedBytes -= this.layout.sizeOfBlocks(lost.intersect(synced))
    for (const set of [held, written, synced]) set.deleteAll(lost)
    // A closed volume takes no block again, so what the cache has of it is never read.
    if (!this.#closed)
      for (const [start, end] of lost)
        for (let index = start; index < end; index++) this.#cache.forget(this.#key(index))
    this.emit('lost', lost)
  }

  flush(): Promise<void> {
    return this.#unwritten.flush()
  }

  /** Takes no more blocks, and finishes writing those it has. */
  close(): Promise<void> {
    this.#closed = true
    return this.flush()
  }

  /** For a copy that is being removed: holds nothing from now on, and opens no file again. */
  abandon(): void {
    this.#closed = true
    this.tree.abandoned = true
    this.lose(this.layout.allBlocks)
  }

  #hold(index: number, piece: number, size: number): void {
    this.held.add(index)
    this.holdings.heldBytes += size
    this.emit('held', index)
    if (this.held.covers(...this.layout.blocksOfPiece(piece))) this.emit('piece', piece)
  }

  #regain(index: number): void {
    if (this.#closed || this.held.has(index)) return
    this.holdings.written.add(index)
    this.#hold(index, this.layout.pieceOf(index), this.layout.sizeOfBlock(index))
    this.emit('written')
  }

  async #hashFiles(first: number, last: number, signal?: AbortSignal): Promise<{ hashes: Buffer; missing: RangeSet }> {
    const hashes: Buffer[] = []
    const missing = new RangeSet()
    for (const [start, end] of this.layout.runs([[first, last]], RUN_BLOCKS)) {
      signal?.throwIfAborted()
      const buffers = this.buffersFor(start, end)
      missing.addAll(await this.tree.read(start, buffers))
      hashes.push(...buffers.map((bytes) => hashBlocks(bytes)))
      for (const bytes of buffers) blockPool.give(bytes)
    }
    return { hashes: Buffer.concat(hashes), missing }
  }

  #addPlace(piece: number, hashes: Uint8Array): void {
    const { digest, inManifest } = this.#options
    const [start, end] = this.layout.blocksOfPiece(piece)
    this.#index.addPlace(this.pieceId(piece), hashes, { digest, inManifest, start, end })
  }

  #key(index: number): number {
    return this.#serial * MAX_BLOCKS + index
  }
}
