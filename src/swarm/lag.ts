/** Falling behind by less than this share of the predecessor's rate is forgiven. */
const TOLERANCE = 0.1
/** More than a handover or a trial, during which an uplink is shared. */
export const MIN_LOST_BLOCKS = 48

/** A backlog as small as this is only what is on its way. */
const CAUGHT_UP = 8

export interface Sample {
  at: number
  /** How many needed blocks the predecessor holds. */
  backlog: number
  /** How many have arrived, from any source. */
  delivered: number
}

/** In blocks a second. */
export interface Rates {
  own: number
  predecessor: number
}

/** Notices that a node falls behind its predecessor. A hiccup loses some time once, and a slow link goes on losing. */
export class Lag {
  /** `since` is the latest at which the node had kept up. */
  #samples?: { since: Sample; last: Sample }

  /**
   * Returns the rates once a standstill would have lost `limitMs`. The milder the lag, the more it must have lost, and far
   * more if the node `isBusy`: processes that share a processor take turns at being half as fast.
   */
  measure(sample: Sample, { limitMs, isBusy }: { limitMs: number; isBusy: boolean }): Rates | undefined {
    const { since, last } = this.#samples ?? { since: sample, last: sample }
    const ms = Math.max(1, sample.at - since.at)
    const [delivered, lost] = [sample.delivered - since.delivered, sample.backlog - since.backlog]
    const share = lost > 0 ? lost / (lost + delivered) : 0
    // One sample proves nothing: after a pause, news of a burst comes before the burst does.
    const lags = since !== last && lost > MIN_LOST_BLOCKS && share ** (isBusy ? 5 : 2) * ms > limitMs
    const keepsUp = share < TOLERANCE || sample.backlog <= CAUGHT_UP
    this.#samples = { since: lags || keepsUp ? sample : since, last: sample }
    return lags
      ? { own: Math.max(1, (1000 * delivered) / ms), predecessor: (1000 * (delivered + lost)) / ms }
      : undefined
  }
}
