import { RangeSet } from '../base/range-set.ts'
import type { Frame } from './frames.ts'
import type { Job, Reporter, Run } from './jobs.ts'

type Send = Extract<Job, { type: 'send' }>

/** A run on its way out: which of its blocks are still owed, and where each can be had. */
export class Outgoing {
  readonly run: Run
  readonly urgent: boolean
  readonly report: Reporter
  /** Tells its sender that it has something new to send, or has ended. */
  wake = (): void => {}
  hashes?: Uint8Array
  owesHashes: boolean
  /** Blocks that were caught as they came in. */
  readonly frames: Frame[] = []
  /** The others that are owed. */
  readonly #onDisk = new RangeSet()
  readonly #awaited: RangeSet

  constructor(report: Reporter, { run, onDisk, withHashes, urgent }: Send) {
    this.run = run
    this.urgent = urgent
    this.report = report
    this.owesHashes = withHashes
    this.#awaited = RangeSet.of(run.start, run.end)
    this.supply(RangeSet.fromEdges(onDisk), run.hashes)
  }

  get isReady(): boolean {
    return this.frames.length > 0 || !this.#onDisk.isEmpty
  }

  get isOver(): boolean {
    return !this.isReady && this.#awaited.isEmpty
  }

  awaits(index: number): boolean {
    return this.#awaited.has(index)
  }

  pass(frame: Frame, hashes: Uint8Array): void {
    this.hashes = hashes
    this.#awaited.delete(frame.index)
    this.frames.push(frame.retain())
  }

  supply(onDisk: RangeSet, hashes?: Uint8Array): void {
    this.hashes ??= hashes
    this.#onDisk.addAll(onDisk.intersect(this.#awaited))
    this.#awaited.deleteAll(onDisk)
  }

  /** The next blocks to read. */
  takeFromDisk(most: number): [start: number, end: number] {
    const start = this.#onDisk.next()
    const end = Math.min(start + most, this.#onDisk.nextAbsent(start))
    this.#onDisk.delete(start, end)
    return [start, end]
  }

  /** Returns the frames that it no longer needs. */
  cancel(blocks = RangeSet.of(this.run.start, this.run.end)): Frame[] {
    this.#awaited.deleteAll(blocks)
    this.#onDisk.deleteAll(blocks)
    const frames = this.frames.splice(0)
    this.frames.push(...frames.filter(({ index }) => !blocks.has(index)))
    return frames.filter(({ index }) => blocks.has(index))
  }
}
