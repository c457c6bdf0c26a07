export const KIB = 1024
export const MIB = 1024 * KIB
export const GIB = 1024 * MIB

/** The unit that is verified and passed on. */
export const BLOCK_SIZE = 64 * KIB
export const HASH_SIZE = 32

export const DEFAULT_PIECE_SIZE = 4 * MIB
export const MAX_PIECE_SIZE = 64 * MIB
/** How many pieces' block hashes a client may ask its daemon for at once. */
export const MAX_HASHED_PIECES = 64

export const MAX_BROADCAST_SIZE = 4096 * GIB
/** Files, directories and links together. */
export const MAX_ENTRIES = 1_000_000
export const MAX_MANIFEST_SIZE = 256 * MIB
export const MAX_LIVE_BROADCASTS = 100_000

export const MAX_NAME_BYTES = 255
/** Leaves room for the store's or the output's own path within Linux's 4,096. */
export const MAX_PATH_BYTES = 3584

/** For moving blocks. Each has a lane to a peer. */
export const MAX_THREADS = 64
