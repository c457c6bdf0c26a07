import { blockPool } from '../../blocks/buffer-pool.ts'
import { BLOCK_SIZE, MIB } from '../../content/limits.ts'
import { Control } from './control.generated.ts'

/** A frame is its kind (1 byte), its payload's length (3), a channel (4), a number (4), then the payload. */
export const HEADER_SIZE = 12
export const FrameKind = { control: 0, block: 1, packedBlock: 2, note: 3 } as const
const MAX_CONTROL_SIZE = 4 * MIB

export interface Header {
  kind: number
  length: number
  channel: number
  /** Which block, or which type of note. */
  number: number
}

export function writeHeader(into: Buffer, offset: number, { kind, length, channel, number }: Header): void {
  into.writeUInt8(kind, offset)
  into.writeUIntBE(length, offset + 1, 3)
  into.writeUInt32BE(channel, offset + 4)
  into.writeUInt32BE(number, offset + 8)
}

export function controlFrame(control: Partial<Control>): Buffer {
  const payload = Control.encode(control)
  const frame = Buffer.allocUnsafe(HEADER_SIZE + payload.length)
  writeHeader(frame, 0, { kind: FrameKind.control, length: payload.length, channel: 0, number: 0 })
  frame.set(payload, HEADER_SIZE)
  return frame
}

/** Cuts a stream of bytes into frames. A block is put together in a pooled buffer, which its receiver takes over. */
export class FrameReader {
  readonly #onFrame: (header: Header, payload: Buffer) => void
  readonly #headerBytes = Buffer.alloc(HEADER_SIZE)
  #header?: Header
  /** What is being filled: the header's bytes, or a payload. */
  #target: Buffer = this.#headerBytes
  #filled = 0

  constructor(onFrame: (header: Header, payload: Buffer) => void) {
    this.#onFrame = onFrame
  }

  /** Keeps no reference to `chunk`. Throws on a frame that is too large, before any memory is spent on it. */
  push(chunk: Buffer, length = chunk.length): void {
    for (let offset = 0; offset < length || this.#target.length === 0;) {
      const copied = chunk.copy(this.#target, this.#filled, offset, length)
      offset += copied
      this.#filled += copied
      if (this.#filled === this.#target.length) this.#advance()
    }
  }

  #advance(): void {
    const header = this.#header
    const payload = this.#target
    this.#filled = 0
    this.#header = header ? undefined : readHeader(this.#headerBytes)
    this.#target = this.#header ? payloadBuffer(this.#header) : this.#headerBytes
    if (header) this.#onFrame(header, payload)
  }
}

function readHeader(bytes: Buffer): Header {
  return {
    kind: bytes.readUInt8(0),
    length: bytes.readUIntBE(1, 3),
    channel: bytes.readUInt32BE(4),
    number: bytes.readUInt32BE(8),
  }
}

function payloadBuffer({ kind, length }: Header): Buffer {
  const isBlock = kind === FrameKind.block || kind === FrameKind.packedBlock
  if (length > (isBlock ? BLOCK_SIZE : MAX_CONTROL_SIZE))
    throw new RangeError(`a frame of ${length} bytes is too large`)
  return isBlock ? blockPool.take().subarray(0, length) : Buffer.allocUnsafe(length)
}
