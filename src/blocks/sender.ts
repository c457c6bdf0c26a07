import { setTimeout as sleep } from 'node:timers/promises'
import type { RangeSet } from '../base/range-set.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { Carrier } from './carrier.ts'
import type { Compressor } from './compressor.ts'
import { readBlocks } from './files.ts'
import { encodeFrame, FrameKind, HEADER_SIZE, keyOf, writeHeader } from './frames.ts'
import type { Outgoing } from './outgoing.ts'
import type { RateLimit } from './rate-limit.ts'
import type { Relay } from './relay.ts'
import { READ_BLOCKS, sizeOfBlock } from './runs.ts'

export interface SenderDeps {
  relay: Relay
  compressor: Compressor
  limit: RateLimit
  onSent(bytes: number): void
  /** A block could not be read, for a reason other than damage. */
  onError(error: unknown): void
}

const STRIDE = HEADER_SIZE + BLOCK_SIZE
/** One write in the socket's hands and the next being read. What waits here cannot be overtaken or withdrawn. */
const MAX_WRITES = 2
const MAX_IDLE_BUFFERS = 8
const idleBuffers: Buffer[] = []

/** The sending end of a pipe. It sends from the first of its runs that has a block ready. */
export class Sender {
  readonly #deps: SenderDeps
  #runs: Outgoing[] = []
  #carrier?: Carrier
  #writes = 0
  /** Runs of several broadcasts have met here since it was last idle. */
  #isShared = false
  /** It is reading from the disk, or waiting for the rate cap. */
  #busy = false

  constructor(deps: SenderDeps) {
    this.#deps = deps
  }

  /** Runs may be added before there is a carrier. */
  connect(carrier: Carrier): void {
    this.#carrier = carrier
    this.#pump()
  }

  add(outgoing: Outgoing): void {
    const [first] = this.#runs
    this.#isShared = first !== undefined && (this.#isShared || first.run.place.folder !== outgoing.run.place.folder)
    const firstOrdinary = outgoing.urgent ? this.#runs.findIndex(({ urgent }) => !urgent) : -1
    this.#runs.splice(firstOrdinary === -1 ? this.#runs.length : firstOrdinary, 0, outgoing)
    outgoing.wake = () => this.#pump()
    this.#deps.relay.addOutgoing(outgoing)
    this.#pump()
  }

  cancel(outgoing: Outgoing, blocks?: RangeSet): void {
    const frames = outgoing.cancel(blocks)
    this.#deps.relay.uncache(frames.length)
    for (const frame of frames) frame.release()
    this.#retireIfOver(outgoing)
  }

  close(): void {
    this.#carrier = undefined
    for (const outgoing of this.#runs.slice()) this.cancel(outgoing)
  }

  get #blocksPerWrite(): number {
    return Math.min(READ_BLOCKS, Math.ceil(this.#deps.limit.turn / BLOCK_SIZE))
  }

  #pump(): void {
    while (this.#carrier && !this.#busy && this.#writes < MAX_WRITES) {
      const outgoing = this.#runs.find(({ isReady }) => isReady)
      if (!outgoing) return
      if (this.#isShared) this.#rotate(outgoing)
      if (outgoing.owesHashes) this.#sendHashes(outgoing)
      if (outgoing.frames.length > 0) this.#sendCaught(outgoing)
      else this.#pauseFor(this.#sendFromDisk(outgoing))
    }
  }

  /** Broadcasts take turns, so that a small one does not wait for all that was asked of a large one. */
  #rotate({ run }: Outgoing): void {
    const goesFirst = (other: Outgoing) => other.urgent || other.run.place.folder !== run.place.folder
    this.#runs = [...this.#runs.filter(goesFirst), ...this.#runs.filter((other) => !goesFirst(other))]
  }

  #pauseFor(work: Promise<unknown>): void {
    this.#busy = true
    work.then(
      () => {
        this.#busy = false
        this.#pump()
      },
      (error: unknown) => this.#deps.onError(error),
    )
  }

  #sendHashes(outgoing: Outgoing): void {
    const header = { kind: FrameKind.hashes, key: keyOf(outgoing.run.pieceId) }
    outgoing.owesHashes = false
    if (outgoing.hashes) this.#carrier?.write(encodeFrame(header, outgoing.hashes))
  }

  #sendCaught(outgoing: Outgoing): void {
    const frames = outgoing.frames.splice(0, this.#blocksPerWrite)
    this.#deps.relay.uncache(frames.length)
    const parts = frames.map(({ bytes }) => bytes)
    const turn = this.#writeInTurn(parts, () => frames.forEach((frame) => frame.release()))
    if (turn) this.#pauseFor(turn)
    this.#retireIfOver(outgoing)
  }

  /** Reads the blocks straight into their places between the headers, and closes up behind those that shrink. */
  async #sendFromDisk(outgoing: Outgoing): Promise<void> {
    const { compressor } = this.#deps
    const { run } = outgoing
    const [start, end] = outgoing.takeFromDisk(this.#blocksPerWrite)
    const buffer = idleBuffers.pop() ?? Buffer.allocUnsafeSlow(READ_BLOCKS * STRIDE)
    const slots = Array.from({ length: end - start }, (_, offset) => {
      const at = offset * STRIDE + HEADER_SIZE
      return buffer.subarray(at, at + sizeOfBlock(run, start + offset))
    })
    await readBlocks(run.place, start - run.start, slots)

    const key = keyOf(run.pieceId)
    let length = 0
    for (const [offset, plain] of slots.entries()) {
      const packed = compressor.pack(plain, run.place.folder)
      const payload = packed ?? plain
      const kind = packed ? FrameKind.packedBlock : FrameKind.block
      writeHeader(buffer, length, { kind, key, index: start + offset }, payload.length)
      if (packed || length !== offset * STRIDE) payload.copy(buffer, length + HEADER_SIZE)
      length += HEADER_SIZE + payload.length
    }
    const release = () => idleBuffers.length < MAX_IDLE_BUFFERS && idleBuffers.push(buffer)
    await this.#writeInTurn([buffer.subarray(0, length)], release)
    this.#retireIfOver(outgoing)
  }

  /** Returns a promise only if the rate cap makes it wait. */
  #writeInTurn(parts: Buffer[], release: () => void): Promise<void> | void {
    const size = parts.reduce((sum, { length }) => sum + length, 0)
    const waitMs = this.#deps.limit.reserve(size)
    if (waitMs <= 0) return this.#write(parts, size, release)
    return sleep(waitMs, undefined, { ref: false }).then(() => this.#write(parts, size, release))
  }

  #write(parts: Buffer[], size: number, release: () => void): void {
    if (!this.#carrier) return release()
    this.#deps.onSent(size)
    this.#writes++
    this.#carrier.lend(parts, (error) => {
      this.#writes--
      // A write that a closing socket has given up on may still refer to its bytes.
      if (error) return
      release()
      this.#pump()
    })
  }

  #retireIfOver(outgoing: Outgoing): void {
    const place = outgoing.isOver ? this.#runs.indexOf(outgoing) : -1
    if (place === -1) return
    this.#runs.splice(place, 1)
    this.#deps.relay.remove(outgoing)
    outgoing.report({ type: 'done' })
  }
}
