/** Where things stood when a request went out. */
export interface Departure {
  at: number
  delivered: number
}

const QUEUE_MS = 30
const MAX_SIZE = 384
const SMOOTHING = 0.2
/**
 * How much of the link's time a request covers. Short ones cost processor time and long ones delay each hop, so they
 * are long only in a long transfer.
 */
const MAX_RUN_MS = 20
const MAX_RUN = 32
const LEAST_RUNS = 400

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
  #quickest = Infinity
  #blocksPerMs = 0
  #longestRun = 1
  #delivered = 0

  /** It never falls below `minRuns` requests. */
  constructor(minRuns: number) {
    this.size = this.#minRuns = minRuns
  }

  /** So many blocks have yet to come. */
  expect(blocks: number): void {
    this.#longestRun = Math.max(this.#longestRun, Math.min(MAX_RUN, Math.floor(blocks / LEAST_RUNS)))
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
    this.run = Math.max(1, Math.min(this.#longestRun, Math.round(this.#blocksPerMs * MAX_RUN_MS)))
    const inFlight = Math.round(this.#blocksPerMs * (2 * this.#quickest + QUEUE_MS))
    this.size = Math.min(MAX_SIZE, Math.max(this.#minRuns * this.run, inFlight))
  }
}
