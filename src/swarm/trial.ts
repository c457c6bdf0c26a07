import type { RangeSet } from '../base/range-set.ts'
import type { Parts } from './download.ts'
import type { Rates } from './lag.ts'
import type { Source } from './source.ts'
import { lowest } from './sources.ts'

/** So much of the predecessor's time, or so many blocks, are enough to show a rate. */
const TRIAL = { ms: 180, blocks: 16 }
const GIVE_UP_MS = 1500

/** How many blocks had come by then, from all sources. */
interface Count {
  at: number
  delivered: number
}

/**
 * If a node lags behind its predecessor, either its downlink is slow or the other's uplink. To learn which, it takes
 * some blocks from a second source as well: only behind a slow uplink do more arrive then.
 */
export class Trial {
  readonly accused: Source
  readonly rates: Rates
  readonly #parts: Parts
  readonly #second: Source
  readonly #opened: Count
  /** When the second source's first blocks came. */
  #began?: Count

  constructor(
    parts: Parts,
    { accused, second, backlog, rates }: { accused: Source; second: string; backlog: RangeSet; rates: Rates },
    now: number,
  ) {
    const count = Math.max(TRIAL.blocks, Math.ceil((rates.predecessor * TRIAL.ms) / 1000))
    // The last of the backlog are the least likely to be on their way.
    const blocks = backlog.minus(lowest(backlog, backlog.size - count))
    this.accused = accused
    this.rates = rates
    this.#parts = parts
    this.#opened = { at: now, delivered: parts.demands.delivered }
    this.#second = parts.sources.open(second, { type: 'subscribe', blocks, starved: true }, now)
    this.#second.role = 'leaving'
    parts.sources.cancel(accused, blocks)
    parts.picker.guess(this.#second, blocks, now)
  }

  /** At each arrival and each tick. Returns the slow side once the trial is over. */
  verdict(from: Source | undefined, now: number): 'downlink' | 'uplink' | 'unknown' | undefined {
    const { delivered } = this.#parts.demands
    if (from === this.#second) this.#began ??= { at: now, delivered }
    const since = this.#began ?? this.#opened
    if (this.#second.load > 0 && now - since.at < GIVE_UP_MS) return undefined
    const { own, predecessor } = this.rates
    // The second source has a successor too, so it can spare half of its uplink.
    const hopedFor = Math.min(predecessor, own + predecessor / 2)
    const isFast = (start: Count) => delivered - start.delivered > (Math.sqrt(own * hopedFor) * (now - start.at)) / 1000
    const isTelling = now - since.at >= TRIAL.ms / 2
    if (!this.#began) return 'unknown'
    if (isFast(isTelling ? since : this.#opened)) return 'uplink'
    return isTelling ? 'downlink' : 'unknown'
  }
}
