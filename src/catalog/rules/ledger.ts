import { EventEmitter } from 'node:events'
import type { Logger } from 'pino'
import { keysUnder } from '../../base/database.ts'
import { messageOf } from '../../base/errors.ts'
import { sha256 } from '../../content/hash.ts'
import { Misconduct } from '../misconduct.ts'
import { type CatalogRecord, decodeRecord } from '../record.ts'
import { isAuthentic } from '../signature.ts'
import { Archive } from '../storage/archive.ts'
import { INDEXES, isIndexed, markIndexed, namesUnder, RECORDS, type Sublevel } from '../storage/sublevel.ts'
import { type Table, Tables } from '../storage/tables.ts'
import { CatalogState, type Change, LIVE } from './state.ts'

const AHEAD = 'ahead'
const INDEXED_AT_ONCE = 1024

/** This node's records. `from` is the peer that brought a change, and is absent for its own. */
export class Ledger extends EventEmitter<{ change: [changes: Change[], from: string | undefined] }> {
  readonly archive: Archive
  readonly state: CatalogState
  /** Records that are not taken in for now. Reconciliation offers them again. */
  putsOff: (record: CatalogRecord) => boolean = () => false
  readonly #sublevel: Sublevel
  readonly #tables: Tables
  readonly #ahead: Table<Uint8Array>

  constructor({ sublevel, log }: { sublevel: Sublevel; log: Logger }) {
    super()
    const tables = new Tables(sublevel)
    this.archive = new Archive({ tables, log })
    this.state = new CatalogState({ tables, archive: this.archive })
    this.#sublevel = sublevel
    this.#tables = tables
    this.#ahead = tables.open(AHEAD, 'view')
  }

  /** Resolves when no write is under way. */
  get idle(): Promise<void> {
    return this.#tables.idle
  }

  async load(): Promise<void> {
    if (isIndexed(this.#sublevel)) for await (const id of namesUnder(this.#sublevel, LIVE)) this.state.restore(id)
    else await this.#index()
    for await (const bytes of this.#sublevel.values(keysUnder(AHEAD))) {
      await this.add([decodeRecord(bytes)], { sync: true })
    }
  }

  /** Those of the ids that this node lacks. */
  lacking(ids: string[]): string[] {
    return ids.filter((id) => !this.archive.has(id))
  }

  /** Reads what a peer sent. Throws `Misconduct` unless all of it is well formed and signed. */
  check(sent: Uint8Array[]): Promise<CatalogRecord[]> {
    return Promise.all(sent.map((bytes) => Promise.resolve(this.archive.get(sha256(bytes)) ?? checkRecord(bytes))))
  }

  /** Puts a record of this node's on disk ahead of `add`, for one whose effects cannot be undone. */
  writeAhead({ id, bytes }: CatalogRecord): Promise<void> {
    this.#ahead.set(id, bytes)
    return this.#commit({ sync: true })
  }

  /** Takes effect at once, and resolves when the records are written. */
  async add(records: CatalogRecord[], { from, sync = false }: { from?: string; sync?: boolean }): Promise<void> {
    // A record that came earlier may not have been synced, so it is written again.
    if (sync) for (const record of records) if (this.archive.has(record.id)) this.archive.add(record)
    const changes = records.flatMap((record) => (this.putsOff(record) ? [] : (this.state.add(record) ?? [])))
    if (changes.length === 0 && !sync) return
    for (const { id } of records) if (from === undefined && this.#ahead.get(id)) this.#ahead.delete(id)
    const written = this.#commit({ sync })
    if (changes.length > 0) this.emit('change', changes, from)
    await written
  }

  #commit(options: { sync: boolean }): Promise<void> {
    // So that the fingerprints are stored too, and no start has to work them out.
    this.archive.tree.branch('')
    return this.#tables.commit(options)
  }

  /** Takes each stored record in as if it were new. If that is cut short, the next start begins again. */
  async #index(): Promise<void> {
    await this.#sublevel.clear(keysUnder(INDEXES))
    let done = 0
    for await (const id of namesUnder(this.#sublevel, RECORDS)) {
      const record = this.archive.get(id)
      this.archive.delete(id)
      if (record) this.state.add(record)
      if (++done % INDEXED_AT_ONCE === 0) await this.#commit({ sync: false })
    }
    await this.#commit({ sync: true })
    await markIndexed(this.#sublevel)
  }
}

async function checkRecord(bytes: Uint8Array): Promise<CatalogRecord> {
  try {
    const record = decodeRecord(bytes)
    if (!(await isAuthentic(record.bytes))) throw new Error('a catalog record has a bad signature')
    return record
  } catch (cause) {
    throw new Misconduct(messageOf(cause), { cause })
  }
}
