// When a patch is worth having. The rates are round figures for one core of a server.
import { MIB } from '../../content/limits.ts'

/** Less than this arrives in the time that it takes to ask for a patch and start a thread. */
export const LEAST_PATCHED_BYTES = MIB

/** Bytes of the target that a thread rebuilds, checks and writes in a second. */
const REBUILD_RATE = 800 * MIB
/** The same, for each further patch of a chain. */
const CHAIN_RATE = 8000 * MIB
/** Bytes of a patch a second, to make it and to decode it. A free core does three times that, but seldom is free. */
const CODING_RATE = 20 * MIB
/** Beyond this share, compressing the blocks does about as well. */
const LARGEST_SHARE = 0.6
/** A patch within this share is worth having on nearly any link, so it is made before anyone asks. */
export const SMALL_SHARE = 1 / 16

/** A patch that is this late is waited for on any link. */
const GRACE_MS = 1000
const MAX_WAIT_MS = 60 * 60_000
/** For waiting, if no rate has been measured. */
const MODEST_LINK_RATE = 50 * MIB
/** A download at this rate may have been held to it by the disk, which a rebuild would be too. */
const MODEST_DISK_RATE = 300 * MIB

export interface Prospect {
  /** What is to be rebuilt. */
  bytes: number
  /** How many in a row. */
  patches: number
  threads: number
  /** If it is unknown, a large patch is taken to pay. */
  linkRate?: number
}

/** How long a patch that is still being made is worth waiting for: about as long as rebuilding would save. */
export function waitBudgetMs({ bytes, linkRate = MODEST_LINK_RATE }: Prospect): number {
  const savedShare = Math.max(0, 1 - linkRate / MODEST_DISK_RATE)
  return Math.min(GRACE_MS + (1000 * savedShare * bytes) / linkRate, MAX_WAIT_MS)
}

/** The most that a chain of patches may weigh, if it is to rebuild `bytes` sooner than they could be fetched. */
export function patchBudget({ bytes, patches, threads, linkRate = 0 }: Prospect): number {
  // Both in units of the time that fetching would take.
  const rebuilding = (linkRate / REBUILD_RATE + ((patches - 1) * linkRate) / CHAIN_RATE) / threads
  const patchOfFullSize = 1 + linkRate / CODING_RATE
  return Math.floor(bytes * Math.max(0, Math.min(LARGEST_SHARE, (1 - rebuilding) / patchOfFullSize)))
}
