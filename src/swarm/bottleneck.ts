import { Lag, type Rates } from './lag.ts'

/** So much lost time is no hiccup. */
const LAG_MS = 300
const TRIAL_MS = 180
/** Fewer would say little about a rate. */
const TRIAL_BLOCKS = 8
/** If the second source sends nothing, a node takes the blame itself. */
const GIVE_UP_MS = 1500

interface Trial {
  rates: Rates
  openedAt: number
  /** When the second source's first blocks came. */
  start?: { at: number; delivered: number }
}

/**
 * Watches the link from one predecessor. If this node lags, either its downlink is slow or the other's uplink. To learn
 * which, it takes some blocks from a second source as well: only behind a slow uplink do more arrive then.
 */
export class Bottleneck {
  readonly #lag = new Lag()
  #trial?: Trial

  get isSuspected(): boolean {
    return this.#lag.isGrowing || this.#trial !== undefined
  }

  /** At each piece of news. When a trial begins, returns how many blocks to ask of the second source. */
  measure(counts: { backlog: number; delivered: number }, graceMs: number, now: number): number | undefined {
    const rates = this.#lag.measure({ at: now, ...counts }, LAG_MS + graceMs)
    if (!rates || this.#trial) return undefined
    this.#trial = { rates, openedAt: now }
    return Math.max(2 * TRIAL_BLOCKS, Math.ceil((rates.predecessor * TRIAL_MS) / 1000))
  }

  /** `delivered` counts the blocks from all sources. */
  secondSourceBegan(delivered: number, now: number): void {
    if (this.#trial) this.#trial.start ??= { at: now, delivered }
  }

  /** Given once for each trial, with the slow side's rate. */
  verdict(delivered: number, now: number): { side: 'downlink' | 'uplink'; rate: number } | undefined {
    if (!this.#trial) return undefined
    const { rates, start, openedAt } = this.#trial
    const { own, predecessor } = rates
    if (now < (start ? start.at + Math.max(TRIAL_MS, (1000 * TRIAL_BLOCKS) / predecessor) : openedAt + GIVE_UP_MS))
      return undefined
    this.#trial = undefined
    // The second source has a successor too, so it can spare half of its uplink.
    const hopedFor = Math.min(predecessor, own + predecessor / 2)
    const rate = start ? (1000 * (delivered - start.delivered)) / (now - start.at) : 0
    return { side: rate > (own + hopedFor) / 2 ? 'uplink' : 'downlink', rate: own }
  }
}
