import type { Logger } from 'pino'
import { messageOf } from '../../base/errors.ts'
import { type CatalogRecord, decodeRecord } from '../record.ts'
import { IdTree } from './id-tree.ts'
import { RECORDS } from './sublevel.ts'
import type { Table, Tables } from './tables.ts'

/** The records on this node's disk, by id. */
export class Archive {
  readonly tree: IdTree
  readonly #bytes: Table<Uint8Array>
  readonly #log: Logger

  constructor({ tables, log }: { tables: Tables; log: Logger }) {
    this.tree = new IdTree(tables)
    this.#bytes = tables.open(RECORDS, 'view')
    this.#log = log
  }

  has(id: string): boolean {
    return this.#bytes.get(id) !== undefined
  }

  /** Signatures were checked on the way in. A record's key is its hash, which is enough to notice damage. */
  get(id: string): CatalogRecord | undefined {
    const bytes = this.#bytes.get(id)
    if (!bytes) return undefined
    try {
      const record = decodeRecord(bytes)
      if (record.id !== id) throw new Error('its hash has changed')
      return record
    } catch (error) {
      this.#log.warn({ id, reason: messageOf(error) }, 'dropped a damaged catalog record, to get it again from a peer')
      this.delete(id)
      return undefined
    }
  }

  add({ id, bytes }: CatalogRecord): void {
    this.#bytes.set(id, bytes)
    this.tree.add(id)
  }

  delete(id: string): void {
    this.#bytes.delete(id)
    this.tree.delete(id)
  }
}
