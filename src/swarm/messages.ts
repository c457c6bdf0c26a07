import type { RangeSet } from '../base/range-set.ts'

/** From a node that fetches to one of its sources. */
export type Ask =
  /** All that it lacks and wants. The source answers with `have` or `reserve`. */
  | { type: 'need'; blocks: RangeSet }
  | { type: 'request'; blocks: RangeSet }
  /** No longer needed. Only sources that make offers are told. */
  | { type: 'got'; blocks: RangeSet }
  /** These failed their hashes. The source must answer with `lost`, or be dropped. */
  | { type: 'bad'; blocks: RangeSet }

/** From a source to one of its subscribers. */
export type News =
  /** May be requested freely. */
  | { type: 'have'; blocks: RangeSet }
  /** Held, but to be requested only when offered, or when no one else comes up with them. */
  | { type: 'reserve'; blocks: RangeSet }
  /** Nobody else has been given these: take them now, and pass them on. */
  | { type: 'offer'; blocks: RangeSet }
  | { type: 'lost'; blocks: RangeSet }
  /** The source is fetching too, so more will come. */
  | { type: 'fetching' }
  /** Others who are fetching. */
  | { type: 'peers'; peers: string[] }
  /** It serves enough others. The subscription is over. */
  | { type: 'busy' }

/** Any message that is about a set of blocks. */
export type Note = Extract<Ask | News, { blocks: RangeSet }>

/** Both state machines expect `tick` about this often. Times are in milliseconds, on any steady clock. */
export const TICK_MS = 100

/** Up to this many blocks, a transfer is over before spreading it could help. */
export const SMALL_NEED = 16
