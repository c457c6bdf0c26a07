import { EventEmitter } from 'node:events'
import PQueue from 'p-queue'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { Frame } from './frames.ts'
import type { Incoming } from './incoming.ts'
import type { Outgoing } from './outgoing.ts'

export interface RelayOptions {
  /** Bytes of blocks that may wait for slow subscribers. Past that, they get theirs from the disk. */
  cacheSize: number
  /** Bytes of blocks that may wait for the disk. Past that, sources are held back. */
  backlogSize: number
  writesAtOnce: number
}

/** Hands blocks from the runs that come in to those that go out, and bounds how many are in memory. */
export class Relay extends EventEmitter<{ full: []; drained: [] }> {
  isFull = false
  readonly #options: RelayOptions
  readonly #pieces = new Map<string, { incoming: Set<Incoming>; outgoing: Set<Outgoing> }>()
  readonly #writes: PQueue
  #cached = 0
  #unwritten = 0

  constructor(options: RelayOptions) {
    super()
    this.setMaxListeners(0)
    this.#options = options
    this.#writes = new PQueue({ concurrency: options.writesAtOnce })
  }

  addIncoming(incoming: Incoming): void {
    this.#runsOf(incoming.run.pieceId).incoming.add(incoming)
  }

  addOutgoing(outgoing: Outgoing): void {
    const runs = this.#runsOf(outgoing.run.pieceId)
    runs.outgoing.add(outgoing)
    for (const incoming of runs.incoming) for (const frame of incoming.frames()) this.#offer(outgoing, incoming, frame)
  }

  remove(ended: Incoming | Outgoing): void {
    const { incoming, outgoing } = this.#runsOf(ended.run.pieceId)
    incoming.delete(ended as Incoming)
    outgoing.delete(ended as Outgoing)
    if (incoming.size + outgoing.size === 0) this.#pieces.delete(ended.run.pieceId)
  }

  verified(incoming: Incoming, frame: Frame): void {
    for (const outgoing of this.#runsOf(incoming.run.pieceId).outgoing) {
      if (this.#offer(outgoing, incoming, frame)) outgoing.wake()
    }
    if (++this.#unwritten * BLOCK_SIZE < this.#options.backlogSize || this.isFull) return
    this.isFull = true
    this.emit('full')
  }

  /** An outgoing run has no more use for so many of the frames that it caught. */
  uncache(frames: number): void {
    this.#cached -= frames
  }

  inTurn(write: () => Promise<void>): Promise<void> {
    return this.#writes.add(write)
  }

  written(blocks: number): void {
    this.#unwritten -= blocks
    if (!this.isFull || this.#unwritten * BLOCK_SIZE > 0.75 * this.#options.backlogSize) return
    this.isFull = false
    this.emit('drained')
  }

  #offer(outgoing: Outgoing, { hashes }: Incoming, frame: Frame): boolean {
    if (!outgoing.awaits(frame.index) || this.#cached * BLOCK_SIZE >= this.#options.cacheSize) return false
    this.#cached++
    outgoing.pass(frame, hashes!)
    return true
  }

  #runsOf(pieceId: string): { incoming: Set<Incoming>; outgoing: Set<Outgoing> } {
    let runs = this.#pieces.get(pieceId)
    if (!runs) this.#pieces.set(pieceId, (runs = { incoming: new Set(), outgoing: new Set() }))
    return runs
  }
}
