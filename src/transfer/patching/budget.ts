// When a patch is worth having. The rates are round figures for one core of a server.
import { MIB } from '../../content/limits.ts'

/** Less than this arrives in the time that it takes to ask for a patch and start a thread. */
export const LEAST_PATCHED_BYTES = MIB

/** Bytes of the target that a thread rebuilds, checks and writes in a second. */
const REBUILD_RATE = 800 * MIB
/** The same, for each further patch of a chain. */
const CHAIN_RATE = 3000 * MIB
/** Bytes of a patch a second, to make it and to decode it. */
const CODING_RATE = 20 * MIB
/** Beyond this share, compressing the blocks does about as well. */
const LARGEST_SHARE = 0.6
/** A patch within this share is worth having on nearly any link, so it is made before anyone asks. */
export const SMALL_SHARE = 1 / 16

export interface Prospect {
  /** What is to be rebuilt. */
  bytes: number
  /** How many in a row. */
  patches: number
  threads: number
  /** If it is unknown, the link is taken to be slow. */
  linkRate?: number
}

/** The most that a chain of patches may weigh, if it is to rebuild `bytes` sooner than they could be fetched. */
export function patchBudget({ bytes, patches, threads, linkRate = 0 }: Prospect): number {
  // Both in units of the time that fetching would take.
  const rebuilding = (linkRate / REBUILD_RATE + ((patches - 1) * linkRate) / CHAIN_RATE) / threads
  const patchOfFullSize = 1 + linkRate / CODING_RATE
  return Math.floor(bytes * Math.max(0, Math.min(LARGEST_SHARE, (1 - rebuilding) / patchOfFullSize)))
}
