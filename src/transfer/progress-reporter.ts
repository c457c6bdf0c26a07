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
  readonly #timer: NodeJS.Timeout
  #reportedBlocks = -Infinity
  #quietTicks = 0

  /** A caller that does not read along only shows the figures, and always gets the slow pace. */
  constructor(fetch: Fetch, onProgress: (report: ProgressReport) => void, { readsAlong = true }) {
    this.#timer = readsAlong
      ? setInterval(() => this.#tick(), TICK_MS)
      : setInterval(() => this.report(), SLOW.ticks * TICK_MS)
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
