import type { ClassicLevel } from 'classic-level'

/** A home's one LevelDB. The store, the catalog and the daemon each keep to a sublevel of it. */
export type Database = ClassicLevel<string, Uint8Array>

/** The range of the keys that start with `folder/`. */
export const keysUnder = (folder: string): { gt: string; lt: string } => ({ gt: `${folder}/`, lt: `${folder}0` })
