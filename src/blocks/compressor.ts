import { LRUCache } from 'lru-cache'
import { KIB, MIB } from '../content/limits.ts'

/** A period ends once it has sent more than sockets can buffer, or taken in plenty of what shrinks to nearly nothing. */
const PERIOD = { sentBytes: 8 * MIB, plainBytes: 64 * MIB }
/** A block must shrink to this share of its size to be worth unpacking at every hop. */
const WORTHWHILE = 0.85
const MAX_SKIP = 64
/** Spending this share of the time on compression suggests that this processor sets the pace, and not the link. */
const CPU_BOUND = 0.4
/** From this many bytes a millisecond on, a receiver's processor may be what does. */
const BRISK = 16 * KIB
const MAX_PAUSE_PERIODS = 256

export interface CompressorDeps {
  pack(bytes: Buffer): Buffer
  now(): number
}

const periodFrom = (start: number) => ({ start, plainBytes: 0, sentBytes: 0, packingMs: [] as number[] })

/** Compresses blocks only while that gets them out faster. */
export class Compressor {
  readonly #deps: CompressorDeps
  /** After blocks that would not shrink, ever more of the next from the same content are sent untried. */
  readonly #skips = new LRUCache<string, { most: number; left: number }>({ max: 64 })
  /** The first says nothing of the link, since it fills the buffers. */
  #period = periodFrom(-Infinity)
  /** Set while sending plain: the rate with compression, which sending plain has to beat. */
  #rateToBeat?: number
  /** Periods to wait before trying plain again, after it has lost. */
  #pause = 0
  #nextPause = 0

  constructor(deps: CompressorDeps) {
    this.#deps = deps
  }

  /** The block's compressed form, if it should be sent in it. */
  pack(bytes: Buffer, content: string): Buffer | undefined {
    const packed = this.#rateToBeat === undefined ? this.#try(bytes, content) : undefined
    const period = this.#period
    period.plainBytes += bytes.length
    period.sentBytes += (packed ?? bytes).length
    if (period.sentBytes >= PERIOD.sentBytes || period.plainBytes >= PERIOD.plainBytes) this.#review()
    return packed
  }

  #try(bytes: Buffer, content: string): Buffer | undefined {
    const skip = this.#skips.get(content)
    if (bytes.length < 4 * KIB || (skip && skip.left-- > 0)) return undefined
    const began = this.#deps.now()
    const packed = this.#deps.pack(bytes)
    this.#period.packingMs.push(this.#deps.now() - began)
    const worthwhile = packed.length <= WORTHWHILE * bytes.length
    const most = worthwhile ? 0 : Math.min(MAX_SKIP, 2 * (skip?.most ?? 0) + 1)
    this.#skips.set(content, { most, left: most })
    return worthwhile ? packed : undefined
  }

  #review(): void {
    const now = this.#deps.now()
    const { start, plainBytes, sentBytes, packingMs } = this.#period
    const ms = now - start
    this.#period = periodFrom(now)
    if (this.#rateToBeat === undefined) {
      // From the median, which leaves out the time in which the thread was not running.
      const busyMs = packingMs.length * (packingMs.sort((a, b) => a - b)[packingMs.length >> 1] ?? 0)
      const isInDoubt = sentBytes < plainBytes && (busyMs / ms > CPU_BOUND || sentBytes / ms > BRISK)
      if (isInDoubt && this.#pause-- <= 0) this.#rateToBeat = plainBytes / ms
    } else if (plainBytes / ms >= this.#rateToBeat) {
      this.#nextPause >>= 1
    } else {
      this.#rateToBeat = undefined
      this.#pause = this.#nextPause
      this.#nextPause = Math.min(MAX_PAUSE_PERIODS, 4 * this.#nextPause + 4)
    }
  }
}
