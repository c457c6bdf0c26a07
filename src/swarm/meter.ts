import { BLOCK_SIZE } from '../content/limits.ts'

/** The rate is an average over about this long. */
const RATE_MS = 500
const STALL_HALF_LIFE_MS = 3000
/** Ticks that are so late on average show that the processor is short. */
const BUSY_LATE_MS = 3
/** In blocks a second. Below this, blocks alone keep no processor busy. */
const HEAVY_RATE = 500
const ACTIVE_MS = 2000

/** How a download is getting on. */
export class Meter {
  bytes = 0
  bytesPerSecond = 0
  /** The longest that this process has stood still lately. On a crowded machine others do too, so they get that much longer. */
  stallMs = 0
  #bestRate = 0
  #lateMs = 0
  readonly #fedAt = new Map<string, number>()
  #tick: { at: number; bytes: number }

  constructor(now: number) {
    this.#tick = { at: now, bytes: 0 }
  }

  get blocksPerSecond(): number {
    return this.bytesPerSecond / BLOCK_SIZE
  }

  get blockMs(): number {
    return 1000 / this.blocksPerSecond
  }

  get isBusy(): boolean {
    return this.#lateMs > BUSY_LATE_MS
  }

  /** Whether the processor sets the pace, so that another place would be no faster. */
  get isProcessorBound(): boolean {
    return this.isBusy && this.blocksPerSecond > HEAVY_RATE
  }

  /** Whether the link has shown that it can take much more than it gets. */
  get isSlack(): boolean {
    return this.bytesPerSecond < this.#bestRate / 3
  }

  /** How many peers have sent something lately. */
  get activeSources(): number {
    return [...this.#fedAt.values()].filter((at) => this.#tick.at - at < ACTIVE_MS).length
  }

  count(peer: string, bytes: number, now: number): void {
    this.bytes += bytes
    this.#fedAt.set(peer, now)
  }

  /** Returns the time since the last tick, but for any during which this process stood still: that is nobody else's fault. */
  tick(dueAfterMs: number, now: number): number {
    const elapsed = Math.max(1, now - this.#tick.at)
    const rate = ((this.bytes - this.#tick.bytes) * 1000) / elapsed
    this.bytesPerSecond += Math.min(1, elapsed / RATE_MS) * (rate - this.bytesPerSecond)
    this.#bestRate = Math.max(this.#bestRate, this.bytesPerSecond)
    this.#lateMs += Math.min(1, elapsed / RATE_MS) * (Math.max(0, elapsed - dueAfterMs) - this.#lateMs)
    this.stallMs = Math.max(elapsed - dueAfterMs, this.stallMs * 0.5 ** (elapsed / STALL_HALF_LIFE_MS))
    this.#tick = { at: now, bytes: this.bytes }
    return Math.min(elapsed, dueAfterMs)
  }
}
