import { type Database, keysUnder } from '../../base/database.ts'
import { BcastdError } from '../../base/errors.ts'

/** Earlier formats have the same records, and other indexes or none. */
const FORMAT = 3
const FORMAT_KEY = 'format'

export const RECORDS = 'record'
/** All that is below it can be worked out from the records. */
export const INDEXES = 'index'

export type Sublevel = Awaited<ReturnType<typeof openSublevel>>

/** The catalog's part of the home's database. One in a newer format is refused, and left as it is. */
export async function openSublevel(db: Database) {
  const sublevel = db.sublevel<string, Uint8Array>('catalog', { valueEncoding: 'view' })
  const [format = 0] = (await sublevel.get(FORMAT_KEY)) ?? []
  if (format > FORMAT) {
    throw new BcastdError('refused', `this home's catalog has the newer format ${format}: upgrade bcastd to use it`)
  }
  return sublevel
}

export const isIndexed = (sublevel: Sublevel): boolean => sublevel.getSync(FORMAT_KEY)?.[0] === FORMAT

export const markIndexed = (sublevel: Sublevel): Promise<void> => sublevel.put(FORMAT_KEY, Uint8Array.of(FORMAT))

/** What follows `folder/` in those keys. */
export async function* namesUnder(sublevel: Sublevel, folder: string): AsyncGenerator<string> {
  for await (const key of sublevel.keys(keysUnder(folder))) yield key.slice(folder.length + 1)
}
