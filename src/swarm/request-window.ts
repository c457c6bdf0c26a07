/** Where things stood when a request went out. */
export interface Departure {
  at: number
  delivered: number
}

const QUEUE_MS = 30
const MAX_SIZE = 384
const SMOOTHING = 0.2
const PEAK_HALF_LIFE_MS = 3000
/**
 * How much of the link's time a request covers. Short ones cost processor time and long ones delay each hop, so they
 * grow as a transfer proves to be a long one.
 */
const MAX_RUN_MS = 20
const MAX_RUN = 32
const AGE_IN_RUNS = 150

/**
 * How many blocks to keep on their way in a mesh: enough to cover two round trips at the measured rate, and a short queue.
 * More would not be faster, and would tie blocks to a peer long before it is known who could send them soonest.
 */
export class RequestWindow {
  size: number
  /** Blocks per request: one on slow links, and long runs on fast ones, where messages are the cost. */
  run = 1
  /** How long a request takes lately. Until one has finished, a cautious guess. */
  latency = 500
  readonly #minRuns: number
  readonly #queueMs: number
  #quickest = Infinity
  #blocksPerMs = 0
  /** A window that followed the rate down would lose its share of busy sources, and so shrink further. */
  #peak = { blocksPerMs: 0, at: 0 }
  #delivered = 0
  #beganAt?: number

  /** It never falls below `minRuns` requests, and allows for `queueMs` of waiting beyond the round trips. */
  constructor({ minRuns, queueMs = QUEUE_MS }: { minRuns: number; queueMs?: number }) {
    this.#queueMs = queueMs
    this.size = this.#minRuns = minRuns
  }

  mark(now: number): Departure {
    return { at: now, delivered: this.#delivered }
  }

  count(blocks: number): void {
    this.#delivered += blocks
  }

  /** The request that went out at `mark` is complete. Measuring over its whole life keeps bursts from fooling the rate. */
  finish(mark: Departure, now: number): void {
    const latency = Math.max(now - mark.at, 0.1)
    this.#quickest = Math.min(this.#quickest, latency)
    this.latency += SMOOTHING * (latency - this.latency)
    // Counting at least a few ms keeps a link's first burst from passing for its rate.
    const rate = (this.#delivered - mark.delivered) / Math.max(latency, 4)
    this.#blocksPerMs += SMOOTHING * (rate - this.#blocksPerMs)
    const faded = this.#peak.blocksPerMs * 0.5 ** ((now - this.#peak.at) / PEAK_HALF_LIFE_MS)
    this.#peak = { blocksPerMs: Math.max(this.#blocksPerMs, faded), at: now }
    const { blocksPerMs } = this.#peak
    this.#beganAt ??= mark.at
    const runMs = Math.min(MAX_RUN_MS, (now - this.#beganAt) / AGE_IN_RUNS)
    this.run = Math.max(1, Math.min(MAX_RUN, Math.round(blocksPerMs * runMs)))
    this.size = Math.min(
      MAX_SIZE,
      Math.max(this.#minRuns * this.run, Math.round(blocksPerMs * (2 * this.#quickest + this.#queueMs))),
    )
  }
}
