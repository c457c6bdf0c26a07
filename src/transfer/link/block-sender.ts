import type { RangeSet } from '../../base/range-set.ts'
import { BufferPool } from '../../blocks/buffer-pool.ts'
import type { Compressor } from '../../blocks/compressor.ts'
import type { RateLimit } from '../../blocks/rate-limit.ts'
import { BLOCK_SIZE } from '../../content/limits.ts'
import { FrameKind, HEADER_SIZE, writeHeader } from './frames.ts'
import type { Wire } from './wire.ts'

/** Where a channel's blocks come from. */
export interface BlockReader {
  sizeOf(block: number): number
  /** Fills one buffer per block, from `start` on. Returns false if they are no longer held. */
  read(start: number, into: Buffer[]): Promise<boolean>
  /** The compressed form that a block arrived in, if that is still at hand. */
  packed(block: number): Buffer | undefined
}

/** What all of a node's links share. */
export interface Uplink {
  compressor: Compressor
  limit: RateLimit
}

interface Upload {
  channel: number
  reader: BlockReader
  start: number
  end: number
}

const RUN_BLOCKS = 8
const STRIDE = HEADER_SIZE + BLOCK_SIZE
/** Far more than any honest window. */
const MAX_QUEUED = 16_384
const framePool = new BufferPool(RUN_BLOCKS * STRIDE, 16)

/** Sends one link's requested blocks in order, holding only one run of them in memory however many are asked for. */
export class BlockSender {
  readonly #wire: Wire
  readonly #uplink: Uplink
  readonly #onSent: (bytes: number) => void
  #queue: Upload[] = []
  #sending = false

  constructor(wire: Wire, uplink: Uplink, onSent: (bytes: number) => void) {
    this.#wire = wire
    this.#uplink = uplink
    this.#onSent = onSent
  }

  add(channel: number, blocks: RangeSet, reader: BlockReader): void {
    for (const [start, end] of blocks) this.#queue.push({ channel, reader, start, end })
    if (this.#queue.length > MAX_QUEUED) throw new RangeError('it asks for too much at once')
    if (!this.#sending) void this.#sendQueued()
  }

  cancel(channel: number): void {
    this.#queue = this.#queue.filter((upload) => upload.channel !== channel)
  }

  async #sendQueued(): Promise<void> {
    const buffer = framePool.take()
    this.#sending = true
    try {
      for (let upload = this.#queue[0]; upload && !this.#wire.closed; upload = this.#queue[0]) {
        const { start } = upload
        const most = Math.min(RUN_BLOCKS, Math.floor(this.#uplink.limit.burst / BLOCK_SIZE))
        upload.start = Math.min(upload.end, start + most)
        if (upload.start === upload.end) this.#queue.shift()
        const frames = await this.#frame({ ...upload, start, end: upload.start }, buffer)
        if (frames.length === 0) continue
        await this.#uplink.limit.take(frames.length)
        this.#onSent(frames.length)
        await this.#wire.sendBlocks(frames)
      }
      // A write that a closing socket has given up on may still refer to the buffer.
      if (!this.#wire.closed) framePool.give(buffer)
    } catch (error) {
      this.#wire.close(error)
    }
    this.#sending = false
  }

  /** Reads the blocks straight into their places between the headers, and closes up behind those that shrink. */
  async #frame({ channel, reader, start, end }: Upload, buffer: Buffer): Promise<Buffer> {
    const slots = Array.from({ length: end - start }, (_, index) => {
      const at = index * STRIDE + HEADER_SIZE
      return buffer.subarray(at, at + reader.sizeOf(start + index))
    })
    let length = 0
    if (!(await reader.read(start, slots))) return buffer.subarray(0, 0)
    for (const [index, plain] of slots.entries()) {
      const packed = reader.packed(start + index) ?? this.#uplink.compressor.pack(plain, reader)
      const payload = packed ?? plain
      const kind = packed ? FrameKind.packedBlock : FrameKind.block
      writeHeader(buffer, length, { kind, length: payload.length, channel, number: start + index })
      if (packed || length !== index * STRIDE) payload.copy(buffer, length + HEADER_SIZE)
      length += HEADER_SIZE + payload.length
    }
    return buffer.subarray(0, length)
  }
}
