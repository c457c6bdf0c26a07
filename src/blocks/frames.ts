import { BLOCK_SIZE, MIB } from '../content/limits.ts'

/**
 * A frame is its kind (1 byte), its payload's length (3), the start of a piece's id (6), a block's number in that piece
 * (2), and the payload. Nothing in it belongs to one link or one broadcast, so a relay passes it on as it came.
 */
export const HEADER_SIZE = 12
export const FrameKind = { message: 0, block: 1, packedBlock: 2, hashes: 3 } as const

const MAX_MESSAGE_SIZE = 4 * MIB
const MAX_IDLE = 512

export interface Header {
  kind: number
  /** From `keyOf`. */
  key: number
  index: number
}

/** Enough of a piece's id to tell it from the others on a lane. Blocks are checked against the whole id. */
export const keyOf = (pieceId: string): number => Number.parseInt(pieceId.slice(0, 12), 16)

export function writeHeader(into: Buffer, offset: number, { kind, key, index }: Header, length: number): void {
  into.writeUInt32BE(kind * 2 ** 24 + length, offset)
  into.writeUIntBE(key, offset + 4, 6)
  into.writeUInt16BE(index, offset + 10)
}

/** For all but blocks. */
export function encodeFrame(header: Partial<Header>, payload: Uint8Array): Buffer {
  const bytes = Buffer.allocUnsafe(HEADER_SIZE + payload.length)
  writeHeader(bytes, 0, { kind: FrameKind.message, key: 0, index: 0, ...header }, payload.length)
  bytes.set(payload, HEADER_SIZE)
  return bytes
}

/** A buffer for each block would make the collector the main cost of a transfer, so they are used again and again. */
const idle: Frame[] = []

/** One frame in memory. Each user calls `retain`, and then `release`; its maker only the latter. */
export class Frame implements Header {
  kind = 0
  key = 0
  index = 0
  /** The header and the payload. */
  bytes: Buffer
  payload: Buffer
  readonly #whole: Buffer
  #users = 1

  static take({ kind, key, index }: Header, length: number): Frame {
    const frame = length > BLOCK_SIZE ? new Frame(length) : (idle.pop() ?? new Frame(BLOCK_SIZE))
    if (frame.payload.length !== length) frame.#resize(length)
    frame.kind = kind
    frame.key = key
    frame.index = index
    frame.#users = 1
    writeHeader(frame.bytes, 0, frame, length)
    return frame
  }

  private constructor(capacity: number) {
    this.#whole = this.bytes = Buffer.allocUnsafeSlow(HEADER_SIZE + capacity)
    this.payload = this.bytes.subarray(HEADER_SIZE)
  }

  retain(): this {
    this.#users++
    return this
  }

  readonly release = (): void => {
    if (--this.#users === 0 && this.#whole.length === HEADER_SIZE + BLOCK_SIZE && idle.length < MAX_IDLE)
      idle.push(this)
  }

  #resize(length: number): void {
    this.bytes = this.#whole.subarray(0, HEADER_SIZE + length)
    this.payload = this.bytes.subarray(HEADER_SIZE)
  }
}

/** Cuts a stream of bytes into frames. Each is valid until `onFrame` returns, unless it is retained. */
export class FrameReader {
  readonly #onFrame: (frame: Frame) => void
  readonly #header = Buffer.alloc(HEADER_SIZE)
  #frame?: Frame
  #filled = 0

  constructor(onFrame: (frame: Frame) => void) {
    this.#onFrame = onFrame
  }

  /** Keeps no reference to `chunk`. Throws on a frame that is too large, before any memory is spent on it. */
  push(chunk: Buffer, length = chunk.length): void {
    for (let offset = 0; offset < length || this.#frame?.payload.length === 0;) {
      const target = this.#frame?.payload ?? this.#header
      const copied = chunk.copy(target, this.#filled, offset, length)
      offset += copied
      this.#filled += copied
      if (this.#filled === target.length) this.#advance()
    }
  }

  #advance(): void {
    const frame = this.#frame
    this.#filled = 0
    this.#frame = frame ? undefined : this.#begin()
    if (!frame) return
    this.#onFrame(frame)
    frame.release()
  }

  #begin(): Frame {
    const kind = this.#header[0]!
    const length = this.#header.readUIntBE(1, 3)
    const isBlock = kind === FrameKind.block || kind === FrameKind.packedBlock
    if (length > (isBlock ? BLOCK_SIZE : MAX_MESSAGE_SIZE))
      throw new RangeError(`a frame of ${length} bytes is too large`)
    return Frame.take({ kind, key: this.#header.readUIntBE(4, 6), index: this.#header.readUInt16BE(10) }, length)
  }
}
