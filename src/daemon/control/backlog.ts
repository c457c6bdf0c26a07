import type { ServerResponse } from 'node:http'
import { BcastdError } from '../../base/errors.ts'
import { KIB, MIB } from '../../content/limits.ts'

/** About what a connection costs anyway. Bodies up to this size are not counted, and so never turned away. */
const SMALL_BYTES = 64 * KIB
const MAX_BYTES = 64 * MIB
/** Lower, so that stalled clients cannot stay just under the limit and keep the others out. */
const CROWDED_BYTES = MAX_BYTES / 2
const PATIENCE_MS = 5000

/** Of the whole process, as its memory is. */
let totalBytes = 0

/**
 * A JSON body that waits in memory for a client to send the rest of it, or to read it. While all of them together are
 * too large, a client that takes long over its own is cut off.
 */
export class Backlog implements Disposable {
  readonly #outgoing: ServerResponse
  #bytes = 0
  #timer: NodeJS.Timeout | undefined

  constructor(outgoing: ServerResponse) {
    this.#outgoing = outgoing
  }

  /** For a request, which unlike a response can still be turned away. */
  admit(bytes: number): void {
    if (bytes > SMALL_BYTES && totalBytes > MAX_BYTES) {
      throw new BcastdError('refused', 'too many large requests are under way: try again in a few seconds')
    }
    this.growTo(bytes)
  }

  growTo(bytes: number): void {
    if (bytes <= SMALL_BYTES) return
    this.#timer ??= setInterval(() => totalBytes > CROWDED_BYTES && this.#outgoing.destroy(), PATIENCE_MS).unref()
    totalBytes += bytes - this.#bytes
    this.#bytes = bytes
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer)
    totalBytes -= this.#bytes
    this.#bytes = 0
  }
}
