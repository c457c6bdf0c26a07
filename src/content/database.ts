import type { ClassicLevel } from 'classic-level'

/** A home's one LevelDB. The store, the catalog and the daemon each keep to a sublevel of it. */
export type Database = ClassicLevel<string, Uint8Array>
