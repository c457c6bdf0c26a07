import { LRUCache } from 'lru-cache'
import { KIB, MIB } from '../content/limits.ts'

const PERIOD_MS = 100
/** A block must shrink to this share of its size to be worth unpacking at every hop. */
const WORTHWHILE = 0.85
const MAX_SKIP = 64
/** Spending this share of the time on compression suggests that a processor, here or further on, sets the pace. */
const CPU_BOUND = 0.2
const MAX_PAUSE_PERIODS = 64
/** Any link takes this much at once, into its sockets' buffers. */
const BURST_BYTES = 8 * MIB
/** So sending plain wins its first periods on any link. */
const PERIODS_TO_WIN = 4

export interface CompressorDeps {
  pack(bytes: Buffer): Buffer
  now(): number
}

/** Compresses blocks only while that gets them out faster. */
export class Compressor {
  readonly #deps: CompressorDeps
  /** After blocks that would not shrink, ever more of the next from the same content are sent untried. */
  readonly #skips = new LRUCache<string, { most: number; left: number }>({ max: 64 })
  #period = { start: 0, bytes: 0, packingMs: [] as number[] }
  /** Set while sending plain: the rate with compression, which sending plain has to beat. */
  #rateToBeat?: number
  /** Periods to wait before trying plain again, after it has lost. */
  #pause = 0
  #nextPause = 1
  #periodsWon = 0
  /** What it has made since it last had time to spare. */
  #madeWhileBusy = 0

  constructor(deps: CompressorDeps) {
    this.#deps = deps
  }

  /** The block's compressed form, if it should be sent in it. */
  pack(bytes: Buffer, content: string): Buffer | undefined {
    const now = this.#deps.now()
    if (now - this.#period.start >= PERIOD_MS) this.#review(now)
    this.#period.bytes += bytes.length
    const skip = this.#skips.get(content)
    if (this.#rateToBeat !== undefined || bytes.length < 4 * KIB || (skip && skip.left-- > 0)) return undefined

    const packed = this.#deps.pack(bytes)
    const worthwhile = packed.length <= WORTHWHILE * bytes.length
    this.#period.packingMs.push(this.#deps.now() - now)
    this.#madeWhileBusy += packed.length
    const most = worthwhile ? 0 : Math.min(MAX_SKIP, 2 * (skip?.most ?? 0) + 1)
    this.#skips.set(content, { most, left: most })
    return worthwhile ? packed : undefined
  }

  #review(now: number): void {
    const { start, bytes, packingMs } = this.#period
    const rate = bytes / (now - start)
    this.#period = { start: now, bytes: 0, packingMs: [] }
    if (this.#rateToBeat === undefined) {
      // From the median, which leaves out the time in which the thread was not running.
      const busyMs = packingMs.length * (packingMs.sort((a, b) => a - b)[packingMs.length >> 1] ?? 0)
      if (busyMs / (now - start) < CPU_BOUND) this.#madeWhileBusy = 0
      else if (this.#madeWhileBusy > BURST_BYTES && this.#pause-- <= 0) this.#rateToBeat = rate
    } else if (rate >= this.#rateToBeat) {
      if (++this.#periodsWon >= PERIODS_TO_WIN) this.#nextPause = 1
    } else {
      this.#periodsWon = this.#madeWhileBusy = 0
      this.#rateToBeat = undefined
      this.#pause = this.#nextPause
      this.#nextPause = Math.min(MAX_PAUSE_PERIODS, 2 * this.#nextPause)
    }
  }
}
