import { RangeSet } from '../base/range-set.ts'
import type { FailureReason } from './demands.ts'
import type { Parts } from './download.ts'
import { TICK_MS } from './messages.ts'

/** With nobody holding what is missing, a fetch that never got going fails this soon. */
const HOPELESS_MS = 1500
/** The least time without a block before a search. */
const SEARCH_MS = 400

/** What a download does while no blocks come: when it searches for holders, and when and why its readers fail. */
export class Drought {
  /** Why a holder could not be reached. */
  obstacle?: string
  /** Blocks that have arrived wrong, and not yet right. */
  readonly damaged = new RangeSet()
  readonly #parts: Parts
  /** From 0 to 1. Those who wait for the same blocks must not all go searching at once. */
  readonly #calm: number
  #searched = false
  #quietMs = 0

  constructor(parts: Parts) {
    this.#parts = parts
    this.#calm = Math.sqrt(parts.deps.random())
  }

  get isStarving(): boolean {
    return this.#quietMs > TICK_MS && !this.unavailable().isEmpty
  }

  /** The needed blocks that no dependable source can supply. */
  unavailable(): RangeSet {
    const { sources, demands } = this.#parts
    return sources.without(demands.need, ({ supply }) => supply)
  }

  gained(blocks: RangeSet): void {
    this.#quietMs = 0
    this.obstacle = undefined
    this.damaged.deleteAll(blocks)
  }

  wait(ms: number): void {
    this.#quietMs += ms
    this.#parts.demands.wait(ms)
  }

  /** A node that fetches alone gains nothing by waiting for others. */
  searchIfDue({ inChain }: { inChain: boolean }): void {
    const { deps, sources, picker } = this.#parts
    const isHopeful = inChain || [...sources].some(({ answered, fetching }) => !answered || fetching)
    const waitMs = SEARCH_MS + (isHopeful ? this.#calm * picker.patience : 0)
    if (((isHopeful || this.#searched) && this.#quietMs <= waitMs) || this.unavailable().isEmpty) return
    this.#searched = true
    deps.search()
  }

  /** Fails the readers that have waited for too long, and returns whether there were any. */
  timeOut(now: number): boolean {
    const { deps, options } = this.#parts
    return this.#fail(deps.diskIsBehind() ? 'disk' : 'stalled', options.stallTimeoutMs, now)
  }

  /** The same, after a search in vain. A holder that vanished midway may be restarting, and is waited for. */
  giveUp(now: number): boolean {
    const { demands, meter } = this.#parts
    if (this.damaged.firstShared(demands.need)) return this.#fail('damaged', HOPELESS_MS, now)
    return meter.bytes === 0 && this.#fail('no-holder', HOPELESS_MS, now)
  }

  #fail(reason: FailureReason, quietMs: number, now: number): boolean {
    return this.#parts.demands.fail({ reason, obstacle: this.obstacle }, quietMs, now)
  }
}
