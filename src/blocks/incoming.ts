import { RangeSet } from '../base/range-set.ts'
import { asBuffer, hashAt, pieceIdOf, sha256 } from '../content/hash.ts'
import { writeBlocks } from './files.ts'
import { type Frame, FrameKind, keyOf } from './frames.ts'
import { type Reporter, type Run, type Trouble, troubleOf } from './jobs.ts'
import { unpack } from './packing.ts'
import type { Relay } from './relay.ts'

/** On a slow link, how long a verified block may wait to be reported, and then to be written. */
const REPORT_MS = 100
const REPORTS_PER_WRITE = 5

/** A run on its way in. Each block is verified, passed on to those who wait for it, and written with its neighbours. */
export class Incoming {
  readonly run: Run
  readonly key: number
  hashes?: Buffer
  readonly #relay: Relay
  readonly #report: Reporter
  readonly #awaited: RangeSet
  /** Verified and not yet written, by number: as each came, and unpacked. */
  readonly #blocks = new Map<number, { frame: Frame; plain: Frame }>()
  /** They wait for the first blocks, since each report wakes the main thread. */
  #unreportedHashes?: Buffer
  #unreported = new RangeSet()
  #unwritten = new RangeSet()
  #timer?: NodeJS.Timeout
  #reports = 0
  #writes = 0
  #trouble?: Trouble

  constructor({ relay, report }: { relay: Relay; report: Reporter }, run: Run) {
    this.run = run
    this.key = keyOf(run.pieceId)
    this.hashes = run.hashes && asBuffer(run.hashes)
    this.#relay = relay
    this.#report = report
    this.#awaited = RangeSet.of(run.start, run.end)
  }

  awaits(index: number): boolean {
    return this.#awaited.has(index)
  }

  /** The verified blocks that are only in memory. */
  *frames(): Iterable<Frame> {
    for (const { frame } of this.#blocks.values()) yield frame
  }

  learnHashes(hashes: Buffer): void {
    if (this.hashes) return
    if (pieceIdOf(hashes) !== this.run.pieceId) throw new Error("it sent hashes that do not match the piece's id")
    // In memory of its own, since a view takes all of its buffer along to another thread.
    this.hashes = asBuffer(new Uint8Array(hashes))
    this.#unreportedHashes = this.hashes
  }

  /** Takes a block that it awaits, once it has the hashes. */
  take(frame: Frame): void {
    const { index } = frame
    const plain = frame.kind === FrameKind.packedBlock ? unpack(frame) : frame.retain()
    this.#awaited.delete(index)
    if (sha256(plain.payload) === hashAt(this.hashes!, index)) {
      this.#blocks.set(index, { frame: frame.retain(), plain })
      this.#unreported.add(index)
      this.#relay.verified(this, frame)
    } else {
      plain.release()
      this.#report({ type: 'rejected', block: index })
    }
    if (this.#awaited.isEmpty) this.#flush()
    else this.#timer ??= setTimeout(() => this.#flush(), REPORT_MS)
  }

  cancel(blocks = this.#awaited): void {
    if (!this.#awaited.isEmpty && this.#awaited.deleteAll(blocks).isEmpty) this.#flush()
  }

  #flush(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
    if (this.#unreportedHashes) this.#report({ type: 'hashes', hashes: this.#unreportedHashes })
    this.#unreportedHashes = undefined
    if (!this.#unreported.isEmpty) this.#report({ type: 'verified', blocks: this.#unreported.edges })
    this.#unwritten.addAll(this.#unreported)
    this.#unreported = new RangeSet()
    if (this.#awaited.isEmpty || ++this.#reports % REPORTS_PER_WRITE === 0) void this.#write()
    else if (!this.#unwritten.isEmpty) this.#timer = setTimeout(() => this.#flush(), REPORT_MS)
  }

  async #write(): Promise<void> {
    const blocks = this.#unwritten
    this.#unwritten = new RangeSet()
    this.#writes++
    try {
      for (const [start, end] of blocks) {
        const payloads = Array.from({ length: end - start }, (_, at) => this.#blocks.get(start + at)!.plain.payload)
        await this.#relay.inTurn(() => writeBlocks(this.run.place, start - this.run.start, payloads))
      }
      if (!blocks.isEmpty) this.#report({ type: 'written', blocks: blocks.edges })
    } catch (error) {
      this.#trouble = troubleOf(error)
      this.cancel()
    }
    this.#release(blocks)
    if (--this.#writes === 0 && this.#awaited.isEmpty) this.#report({ type: 'done', trouble: this.#trouble })
  }

  #release(blocks: RangeSet): void {
    for (const [index, { frame, plain }] of this.#blocks) {
      if (!blocks.has(index)) continue
      this.#blocks.delete(index)
      frame.release()
      plain.release()
    }
    this.#relay.written(blocks.size)
  }
}
