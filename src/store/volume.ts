import { EventEmitter, once } from 'node:events'
import { type Range, RangeSet } from '../base/range-set.ts'
import { errorFrom } from '../base/thrown.ts'
import { readBlocks } from '../blocks/files.ts'
import { type Job, type Place, type Reporter, type Run, RUN_BLOCKS } from '../blocks/jobs.ts'
import type { Task } from '../blocks/thread.ts'
import type { Threads } from '../blocks/threads.ts'
import { asBuffer, hashAt, pieceIdOf, sha256 } from '../content/hash.ts'
import type { Layout } from '../content/layout.ts'
import type { Holdings } from './holdings.ts'
import { type FileTree, placeOf } from './places.ts'
import type { StoreIndex } from './store-index.ts'

export interface VolumeOptions extends FileTree {
  digest: string
  inManifest: boolean
  pieceIds: Buffer
  holdings: Holdings
}

/** Blocks that this machine has already. */
export interface LocalSource {
  from: FileTree
  /** In the numbering of the volume that takes them. */
  blocks: RangeSet
  /** Add this to a block's number there to get its number in `from`. */
  shift: number
}

export interface RunListener {
  verified?(blocks: RangeSet): unknown
  rejected?(block: number): unknown
  done?(): unknown
}

interface VolumeEvents {
  /** `isFetched`: they came from a peer. */
  held: [blocks: RangeSet, isFetched: boolean]
  /** All of a piece is held. */
  piece: [piece: number]
  fetchedPiece: [piece: number]
  written: [blocks: RangeSet]
  lost: [blocks: RangeSet]
  /** Either of the last two. */
  settled: []
  /** A write failed. What it would have written has been `lost`. */
  failed: [error: unknown]
}

/** Far longer than a working disk takes to make room for one more block. */
const DISK_BEHIND_MS = 1000

/** The record of one manifest's blocks, or one broadcast's. Movers check and write them, and it notes what they report. */
export class Volume extends EventEmitter<VolumeEvents> {
  readonly layout: Layout
  readonly holdings: Holdings
  readonly tree: FileTree
  readonly #index: StoreIndex
  readonly #threads: Threads
  readonly #options: VolumeOptions
  /** Jobs that may yet write to its files. */
  readonly #tasks = new Set<Task>()
  #wroteAt = 0
  #closed = false

  constructor({ index, threads }: { index: StoreIndex; threads: Threads }, options: VolumeOptions) {
    super()
    this.setMaxListeners(0)
    this.#index = index
    this.#threads = threads
    this.#options = this.tree = options
    this.layout = options.layout
    this.holdings = options.holdings
  }

  get digest(): string {
    return this.#options.digest
  }

  get held(): RangeSet {
    return this.holdings.held
  }

  /** Whether blocks have long been waiting for the disk. */
  get isDiskBehind(): boolean {
    return this.held.size > this.holdings.written.size && performance.now() - this.#wroteAt > DISK_BEHIND_MS
  }

  pieceId(piece: number): string {
    return hashAt(this.#options.pieceIds, piece)
  }

  firstOfPiece(block: number): number {
    return this.layout.blocksOfPiece(this.layout.pieceOf(block))[0]
  }

  hashesOf(piece: number): Buffer | undefined {
    const record = this.#index.piece(this.pieceId(piece))
    return record && asBuffer(record.hashes)
  }

  hashOfBlock(block: number): string | undefined {
    const hashes = this.hashesOf(this.layout.pieceOf(block))
    return hashes && hashAt(hashes, block - this.firstOfPiece(block))
  }

  /** Keeps a piece's block hashes if they match its id. */
  learnHashes(piece: number, hashes: Uint8Array): boolean {
    if (pieceIdOf(hashes) !== this.pieceId(piece)) return false
    this.#addPlace(piece, hashes)
    return true
  }

  /** Whether a piece's block hashes are known. They then stay, even if the copy that brought them is removed. */
  keepHashes(piece: number): boolean {
    const hashes = this.hashesOf(piece)
    if (hashes) this.#addPlace(piece, hashes)
    return hashes !== undefined
  }

  /** All that a mover needs to know of some blocks of one piece. */
  runOf(blocks: Range): Run {
    const piece = this.layout.pieceOf(blocks[0])
    const first = this.firstOfPiece(blocks[0])
    return {
      pieceId: this.pieceId(piece),
      start: blocks[0] - first,
      end: blocks[1] - first,
      size: this.layout.sizeOfBlocks([blocks]),
      hashes: this.hashesOf(piece),
      place: placeOf(this.tree, blocks),
    }
  }

  /** Has a pipe's mover take in a run. */
  receive(pipe: Task, blocks: Range, listener: RunListener): Task {
    return this.#takeIn(pipe.thread, { type: 'receive', pipe: pipe.id, run: this.runOf(blocks) }, blocks[0], listener)
  }

  /** They are verified like any others, and wrong ones are left out. */
  async copyFrom(sources: LocalSource[], signal?: AbortSignal): Promise<void> {
    const copy = ({ from, start, end }: { from: Place; start: number; end: number }) =>
      new Promise<void>((done) => {
        this.keepHashes(this.layout.pieceOf(start))
        this.#takeIn(this.#threads.next(), { type: 'copy', from, run: this.runOf([start, end]) }, start, { done })
      })
    await this.#threads.each(this.#runsToCopy(sources), copy, signal)
  }

  /** For files that were hashed on their way in. */
  assumeWritten(blocks = this.layout.allBlocks): void {
    this.#hold(blocks, false)
    this.#wrote(blocks)
  }

  /** Fills `into` from block `start` on, which must be written. Returns whether it is right. */
  async read(start: number, into: Buffer[]): Promise<boolean> {
    await readBlocks(placeOf(this.tree, [start, start + into.length]), 0, into)
    return into.every((bytes, offset) => sha256(bytes) === this.hashOfBlock(start + offset))
  }

  /** Hashes what the files hold of `blocks`, and loses and returns those that are damaged. */
  async check(
    blocks: RangeSet,
    { signal, onChecked }: { signal?: AbortSignal; onChecked?: (end: number) => void } = {},
  ): Promise<RangeSet> {
    const damaged = new RangeSet()
    const unchecked = blocks.intersect(this.holdings.written)
    const checkRun = async (run: Range) => {
      const wrong = new RangeSet([run]).deleteAll(this.#matching(run, await this.#threads.hash(this.runOf(run))))
      damaged.addAll(wrong)
      this.lose(wrong.intersect(this.holdings.written))
      onChecked?.(Math.min(unchecked.delete(...run).next(), blocks.end))
    }
    await this.#threads.each(this.layout.runs(unchecked.clone(), RUN_BLOCKS), checkRun, signal)
    return damaged
  }

  /**
   * Takes in those of `blocks` that the files have right though they are not held, as after a crash or with an older
   * index. A piece whose block hashes are unknown must be there whole, and is tried only with `anyPiece`.
   */
  async reclaim(blocks: RangeSet, { anyPiece, signal }: { anyPiece: boolean; signal?: AbortSignal }): Promise<void> {
    const reclaimPiece = async ({ piece, start, end }: { piece: number; start: number; end: number }) => {
      const known = this.keepHashes(piece)
      if (!known && !anyPiece) return
      const range: Range = known ? [start, end] : this.layout.blocksOfPiece(piece)
      const found = await this.#threads.hash(this.runOf(range))
      if (!known && !this.learnHashes(piece, found)) return
      const right = this.#matching(range, found).deleteAll(this.held)
      this.#hold(right, false)
      this.#wrote(right)
    }
    await this.#threads.each(this.layout.splitByPiece(blocks.minus(this.held)), reclaimPiece, signal)
  }

  lose(blocks: RangeSet): void {
    const { held, written, synced } = this.holdings
    const lost = blocks.intersect(held)
    if (lost.isEmpty) return
    this.holdings.heldBytes -= this.layout.sizeOfBlocks(lost)
    this.holdings.syncedBytes -= this.layout.sizeOfBlocks(lost.intersect(synced))
    for (const set of [held, written, synced]) set.deleteAll(lost)
    this.emit('lost', lost)
    this.emit('settled')
  }

  /** Resolves once those of `blocks` that are held now have been written, or lost. */
  async flush(blocks = this.held, signal?: AbortSignal): Promise<void> {
    const waiting = blocks.intersect(this.held)
    while (waiting.deleteAll(this.holdings.written).firstShared(this.held))
      await once(this, 'settled', { signal }).catch(() => signal?.throwIfAborted())
  }

  /** For a copy that is being removed: holds nothing from now on. */
  abandon(): void {
    this.#closed = true
    for (const task of this.#tasks) task.order({ type: 'cancel' })
    this.lose(this.layout.allBlocks)
  }

  #takeIn(thread: Task['thread'], job: Job, start: number, listener: RunListener): Task {
    const first = this.firstOfPiece(start)
    const blocksOf = (edges: number[]) => RangeSet.fromEdges(edges).shifted(first)
    const unwritten = new RangeSet()
    const onReport: Reporter = (report) => {
      if (report.type === 'hashes') this.#addPlace(this.layout.pieceOf(start), report.hashes)
      else if (report.type === 'rejected') listener.rejected?.(first + report.block)
      else if (report.type === 'verified' && !this.#closed) {
        unwritten.addAll(blocksOf(report.blocks))
        this.#hold(blocksOf(report.blocks), job.type === 'receive')
        listener.verified?.(blocksOf(report.blocks))
      } else if (report.type === 'written') {
        unwritten.deleteAll(blocksOf(report.blocks))
        this.#wrote(blocksOf(report.blocks))
      } else if (report.type === 'done') {
        this.#tasks.delete(task)
        this.lose(unwritten.deleteAll(this.holdings.written))
        if (report.trouble && !this.#closed) this.emit('failed', errorFrom(report.trouble))
        listener.done?.()
      }
    }
    const task = thread.start(job, onReport)
    this.#tasks.add(task)
    if (this.#closed) task.order({ type: 'cancel' })
    return task
  }

  #hold(blocks: RangeSet, isFetched: boolean): void {
    const gained = blocks.minus(this.held)
    if (gained.isEmpty || this.#closed) return
    if (this.held.size === this.holdings.written.size) this.#wroteAt = performance.now()
    this.held.addAll(gained)
    this.holdings.heldBytes += this.layout.sizeOfBlocks(gained)
    this.emit('held', gained, isFetched)
    for (const piece of new Set(Array.from(this.layout.splitByPiece(gained), ({ piece }) => piece))) {
      if (!this.held.covers(...this.layout.blocksOfPiece(piece))) continue
      this.emit('piece', piece)
      if (isFetched) this.emit('fetchedPiece', piece)
    }
  }

  #wrote(blocks: RangeSet): void {
    const written = blocks.intersect(this.held)
    if (written.isEmpty) return
    this.#wroteAt = performance.now()
    this.holdings.written.addAll(written)
    this.emit('written', written)
    this.emit('settled')
  }

  *#runsToCopy(sources: LocalSource[]): Generator<{ from: Place; start: number; end: number }> {
    for (const { from, blocks, shift } of sources) {
      for (const [start, end] of this.layout.runs(blocks, RUN_BLOCKS)) {
        if (!this.held.covers(start, end)) yield { from: placeOf(from, [start + shift, end + shift]), start, end }
      }
    }
  }

  #matching([start, end]: Range, found: Buffer): RangeSet {
    const matching = new RangeSet()
    const [hashes, first] = [this.hashesOf(this.layout.pieceOf(start)), this.firstOfPiece(start)]
    for (let block = start; hashes && block < end; block++) {
      if (hashAt(found, block - start) === hashAt(hashes, block - first)) matching.add(block)
    }
    return matching
  }

  #addPlace(piece: number, hashes: Uint8Array): void {
    const { digest, inManifest } = this.#options
    const [start, end] = this.layout.blocksOfPiece(piece)
    if (!this.#closed) this.#index.addPlace(this.pieceId(piece), hashes, { digest, inManifest, start, end })
  }
}
