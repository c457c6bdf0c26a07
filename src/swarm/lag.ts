/** Falling behind by less than this share of the predecessor's rate is forgiven. */
const TOLERANCE = 0.1
/** More than a handover, during which an uplink is shared. */
const MIN_LOST_BLOCKS = 48

/** Reports come in batches. */
const NOISE_MS = 50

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

/** Adds up the time that a node loses to one predecessor. A hiccup loses some once, and a slow link goes on losing. */
export class Lag {
  #lostMs = 0
  /** The latest, and the latest at which no time had been lost. */
  #samples?: { last: Sample; first: Sample }

  get isGrowing(): boolean {
    return this.#lostMs > NOISE_MS
  }

  /** Each time that `limitMs` has been lost, returns the rates meanwhile. */
  measure(sample: Sample, limitMs: number): Rates | undefined {
    const { last, first } = this.#samples ?? { last: sample, first: sample }
    const { own, predecessor } = ratesBetween(last, sample)
    const share = predecessor > 0 ? Math.max(-1, 1 - own / predecessor) - TOLERANCE : 0
    const lostMs = this.#lostMs + share * (sample.at - last.at)
    const lags = lostMs > limitMs && sample.backlog - first.backlog > MIN_LOST_BLOCKS
    this.#lostMs = lags ? 0 : Math.max(0, lostMs)
    this.#samples = { last: sample, first: this.#lostMs === 0 ? sample : first }
    return lags ? ratesBetween(first, sample) : undefined
  }
}

function ratesBetween(from: Sample, to: Sample): Rates {
  const seconds = Math.max(1, to.at - from.at) / 1000
  const own = (to.delivered - from.delivered) / seconds
  return { own, predecessor: own + (to.backlog - from.backlog) / seconds }
}
