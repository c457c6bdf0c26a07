import { BLOCK_SIZE } from '../content/limits.ts'

/** Buffers of one size, used again and again. Allocating one per block makes the collector the main cost of a transfer. */
export class BufferPool {
  readonly #size: number
  readonly #maxIdle: number
  readonly #idle: Buffer[] = []
  readonly #owned = new WeakMap<ArrayBufferLike, Buffer>()

  constructor(size: number, maxIdle: number) {
    this.#size = size
    this.#maxIdle = maxIdle
  }

  take(): Buffer {
    const reused = this.#idle.pop()
    if (reused) return reused
    const buffer = Buffer.allocUnsafeSlow(this.#size)
    this.#owned.set(buffer.buffer, buffer)
    return buffer
  }

  /** Takes back the buffer that `view` is part of, if it came from here. Nothing may use it afterwards. */
  give(view: Uint8Array): void {
    const buffer = this.#owned.get(view.buffer)
    if (buffer && this.#idle.length < this.#maxIdle) this.#idle.push(buffer)
  }
}

/** A block in memory. Whoever holds it last calls `release`. */
export interface Block {
  bytes: Buffer
  /** The compressed form that it arrived in, kept so that it is passed on without being compressed again. */
  packed?: Buffer
}

export const blockPool = new BufferPool(BLOCK_SIZE, 512)

export function release({ bytes, packed }: Block): void {
  blockPool.give(bytes)
  if (packed) blockPool.give(packed)
}
