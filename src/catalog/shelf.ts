import type { Database } from '../content/database.ts'
import { BcastdError } from '../content/errors.ts'

const FORMAT = 1
const FORMAT_KEY = 'format'

export type Shelf = Awaited<ReturnType<typeof openShelf>>

/** The catalog's part of the home's database. One in a newer format is refused, and left as it is. */
export async function openShelf(db: Database) {
  const shelf = db.sublevel<string, Uint8Array>('catalog', { valueEncoding: 'view' })
  const [format] = (await shelf.get(FORMAT_KEY)) ?? []
  if (format === undefined) await shelf.put(FORMAT_KEY, Uint8Array.of(FORMAT))
  else if (format > FORMAT) {
    throw new BcastdError('refused', `this home's catalog has the newer format ${format}: upgrade bcastd to use it`)
  }
  return shelf
}

/** The range of the keys that start with `folder/`. */
export const keysUnder = (folder: string): { gt: string; lt: string } => ({ gt: `${folder}/`, lt: `${folder}0` })
