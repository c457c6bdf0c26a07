import { EventEmitter } from 'node:events'
import type { BatchOptions } from 'classic-level'
import type { Logger } from 'pino'
import { messageOf } from '../content/errors.ts'
import { sha256 } from '../content/hash.ts'
import { IdTree } from './id-tree.ts'
import { Misconduct } from './misconduct.ts'
import { type CatalogRecord, decodeRecord } from './record.ts'
import { keysUnder, type Shelf } from './shelf.ts'
import { isAuthentic } from './signature.ts'
import { CatalogState, type Change } from './state.ts'

const keyOf = ({ id }: CatalogRecord): string => `record/${id}`

/** This node's records, in memory and on disk. `from` is the peer that brought a change, and is absent for its own. */
export class Ledger extends EventEmitter<{ change: [changes: Change[], from: string | undefined] }> {
  readonly state = new CatalogState()
  readonly tree = new IdTree()
  readonly #shelf: Shelf
  readonly #log: Logger

  constructor(deps: { shelf: Shelf; log: Logger }) {
    super()
    this.#shelf = deps.shelf
    this.#log = deps.log
  }

  /** Signatures were checked on the way in. A record's key is its hash, which is enough to notice damage. */
  async load(): Promise<void> {
    const useless: string[] = []
    for await (const [key, bytes] of this.#shelf.iterator(keysUnder('record'))) {
      const record = this.#readStored(key, bytes)
      const change = record && this.#merge(record)
      if (!change) useless.push(key)
      else if (change.removed) useless.push(keyOf(change.removed))
    }
    await this.#shelf.batch(useless.map((key) => ({ type: 'del', key })))
  }

  /** Those of the ids that this node lacks. */
  lacking(ids: string[]): string[] {
    return ids.filter((id) => !this.state.record(id))
  }

  /** Reads what a peer sent. Throws `Misconduct` unless all of it is well formed and signed. */
  check(sent: Uint8Array[]): Promise<CatalogRecord[]> {
    return Promise.all(sent.map((bytes) => Promise.resolve(this.state.record(sha256(bytes)) ?? checkRecord(bytes))))
  }

  /** Puts a record on disk ahead of `add`, for one whose effects cannot be undone. */
  writeAhead(record: CatalogRecord): Promise<void> {
    const options: BatchOptions<string, Uint8Array> = { sync: true }
    return this.#shelf.batch([{ type: 'put', key: keyOf(record), value: record.bytes }], options)
  }

  /** Takes effect at once, and resolves when the records are written. */
  async add(records: CatalogRecord[], { from, sync = false }: { from?: string; sync?: boolean }): Promise<void> {
    const changes = records.flatMap((record) => this.#merge(record) ?? [])
    // A record that came earlier may not have been synced, so it is written again.
    const kept = (sync ? records : changes.map(({ added }) => added)).filter(({ id }) => this.state.record(id))
    const options: BatchOptions<string, Uint8Array> = { sync }
    const written = this.#shelf.batch(
      [
        ...kept.map((record) => ({ type: 'put' as const, key: keyOf(record), value: record.bytes })),
        ...changes.flatMap(({ removed }) => (removed ? { type: 'del' as const, key: keyOf(removed) } : [])),
      ],
      options,
    )
    if (changes.length > 0) this.emit('change', changes, from)
    await written
  }

  #merge(record: CatalogRecord): Change | undefined {
    const change = this.state.add(record)
    if (change) this.tree.add(record.id)
    if (change?.removed) this.tree.delete(change.removed.id)
    return change
  }

  #readStored(key: string, bytes: Uint8Array): CatalogRecord | undefined {
    try {
      const record = decodeRecord(bytes)
      if (keyOf(record) !== key) throw new Error('its hash has changed')
      return record
    } catch (error) {
      this.#log.warn({ key, reason: messageOf(error) }, 'dropped a damaged catalog record, to get it again from a peer')
      return undefined
    }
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
