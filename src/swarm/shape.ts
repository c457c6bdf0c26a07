// Which shape a swarm takes: a chain, which costs next to nothing to run, or a mesh, whose depth is only logarithmic.

/** Up to this many blocks, a fetch is asked of one source, and counts against no limit there. */
export const TINY = 16

/** Each hop adds a block's time, and passes on every delay before it. */
const LONGEST_CHAIN = 256
/** Up to this many nodes, setting up a mesh takes longer than the hops do. */
const SHORT_CHAIN = 24

export const fitsChain = (nodes: number, blocks: number): boolean =>
  blocks > 1 && nodes <= Math.min(LONGEST_CHAIN, Math.max(SHORT_CHAIN, blocks / 2))
