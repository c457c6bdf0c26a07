import type { Progress } from '../api/types.ts'
import type { Fetch } from './fetch.ts'

export type ProgressReport = Progress & { ready: number[] }

const TICK_MS = 200
/** Each report wakes a client to copy what is new, so a slow fetch reports at only one tick in so many. */
const SLOW = { blocks: 16, ticks: 5 }
const MAX_RANGES = 256

/** Tells a caller how its fetch is going, until it is disposed of. */
export class ProgressReporter {
  readonly #fetch: Fetch
  readonly #onProgress: (report: ProgressReport) => void
  readonly #timer = setInterval(() => this.#tick(), TICK_MS)
  #reportedBlocks = -Infinity
  #quietTicks = 0

  constructor(fetch: Fetch, onProgress: (report: ProgressReport) => void) {
    this.#fetch = fetch
    this.#onProgress = onProgress
  }

  report(): void {
    const { progress, ready } = this.#fetch
    this.#reportedBlocks = ready.size
    this.#quietTicks = 0
    this.#onProgress({ ...progress, ready: ready.edges.slice(0, 2 * MAX_RANGES) })
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer)
  }

  #tick(): void {
    if (++this.#quietTicks >= SLOW.ticks || this.#fetch.ready.size - this.#reportedBlocks >= SLOW.blocks) this.report()
  }
}
