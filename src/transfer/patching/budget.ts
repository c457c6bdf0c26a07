// When a patch is worth having. The rates are what one core does: see docs/performance.md.
import { MIB } from '../../content/limits.ts'

/** Less than this arrives in the time that it takes to ask for a patch and start a thread. */
export const LEAST_PATCHED_BYTES = MIB

/** Bytes of the target a second, for each patch that they pass through. */
const REBUILD_RATE = 1000 * MIB
/** Bytes of a patch a second, to make it and to decode it. */
const CODING_RATE = 20 * MIB
/** Beyond this share, compressing the blocks does about as well. */
const LARGEST_SHARE = 0.6
/** A patch within this share is worth having on nearly any link, so it is made before anyone asks. */
export const SMALL_SHARE = 1 / 16

/**
 * The most that a chain of patches may weigh, if it is to rebuild `bytes` sooner than they could be fetched.
 * A link whose rate is unknown is taken to be slow.
 */
export function patchBudget({
  bytes,
  patches,
  linkRate = 0,
}: {
  bytes: number
  patches: number
  linkRate?: number
}): number {
  const share = (1 - (patches * linkRate) / REBUILD_RATE) / (1 + linkRate / CODING_RATE)
  return Math.floor(bytes * Math.max(0, Math.min(LARGEST_SHARE, share)))
}
