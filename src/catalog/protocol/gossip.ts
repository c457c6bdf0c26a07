import type { Logger } from 'pino'
import { messageOf } from '../../base/errors.ts'
import { fromHex, toHex } from '../../content/hash.ts'
import type { CatalogRecord } from '../record.ts'
import type { Ledger } from '../rules/ledger.ts'
import type { News } from './messages.generated.ts'
import { MAX_TOLD, PAGE, TELL } from './methods.ts'
import type { Network } from './network.ts'
import type { Reconciler } from './reconciler.ts'
import type { Requests } from './requests.ts'

type Outbox = Pick<News, 'records' | 'ids' | 'overflowed'>

interface Dependencies {
  network: Network
  requests: Requests
  ledger: Ledger
  reconciler: Reconciler
  log: Logger
}

const shortId = (peer: string): string => peer.slice(-8)

/**
 * Spreads new records. The author sends one whole to each neighbour. Others pass on only its id, and only to those who
 * are not the sender's neighbours too, so a full mesh carries one message per node.
 */
export class Gossip {
  readonly #deps: Dependencies
  /** What waits for the message that is on its way to each peer. */
  readonly #outboxes = new Map<string, Outbox>()
  readonly #fetching = new Set<string>()
  /** Who was told of a record by the peer that sent it here. */
  readonly #toldOf = new WeakMap<CatalogRecord, ReadonlySet<string>>()

  constructor(deps: Dependencies) {
    this.#deps = deps
    deps.requests.serve(TELL, (news, from) => this.#hear(news, from).then(() => ({})))
    deps.ledger.on('change', (changes, from) => {
      const records = changes.map(({ added }) => added)
      if (from !== undefined) this.#relay(records, from)
    })
  }

  /** Resolves once the keeper has synced this node's new record to its disk. */
  async entrust(keeper: string, record: CatalogRecord): Promise<void> {
    await this.#tell(keeper, { records: [record.bytes], durable: true })
  }

  /** Sends this node's new record to the neighbours that were not entrusted with it. */
  spread(record: CatalogRecord, entrusted: string[]): void {
    for (const { id } of this.#deps.network.peers()) {
      if (!entrusted.includes(id)) this.#post(id, { records: [record.bytes], ids: [] })
    }
  }

  async #hear(news: News, from: string): Promise<void> {
    const { ledger, reconciler } = this.#deps
    if (news.overflowed) reconciler.pull(from)
    const records = [...(await ledger.check(news.records)), ...(await this.#fetch(from, news.ids.map(toHex)))]
    const told = new Set(news.told)
    for (const record of records) this.#toldOf.set(record, told)
    const written = ledger.add(records, { from, sync: news.durable })
    for (const record of records) this.#toldOf.delete(record)
    await written
  }

  async #fetch(peer: string, offered: string[]): Promise<CatalogRecord[]> {
    const ids = this.#deps.ledger.lacking(offered).filter((id) => !this.#fetching.has(id))
    if (ids.length === 0) return []
    for (const id of ids) this.#fetching.add(id)
    try {
      return await this.#deps.reconciler.fetch(peer, ids)
    } finally {
      for (const id of ids) this.#fetching.delete(id)
    }
  }

  #relay(records: CatalogRecord[], from: string): void {
    for (const { id: peer } of this.#deps.network.peers()) {
      const untold = records.filter((record) => peer !== from && !this.#toldOf.get(record)?.has(shortId(peer)))
      // One more than a page is enough to overflow.
      const ids = untold.slice(0, PAGE + 1).map(({ id }) => fromHex(id))
      if (ids.length > 0) this.#post(peer, { records: [], ids })
    }
  }

  #post(peer: string, news: Pick<News, 'records' | 'ids'>): void {
    const waiting = this.#outboxes.get(peer)
    const { records, ids, overflowed } = waiting ?? emptyOutbox()
    const outbox = { records: [...records, ...news.records], ids: [...ids, ...news.ids], overflowed }
    const isFull = overflowed || outbox.records.length + outbox.ids.length > PAGE
    this.#outboxes.set(peer, isFull ? { ...emptyOutbox(), overflowed: true } : outbox)
    if (!waiting) void this.#drain(peer)
  }

  /** One message at a time, so news is batched for a busy peer and bounded for a frozen one. */
  async #drain(peer: string): Promise<void> {
    try {
      for (let outbox = this.#outboxes.get(peer); outbox && !isEmpty(outbox); outbox = this.#outboxes.get(peer)) {
        this.#outboxes.set(peer, emptyOutbox())
        await this.#tell(peer, outbox)
      }
    } catch (error) {
      this.#deps.log.debug({ peer, reason: messageOf(error) }, 'could not pass on news, which repair will make up for')
    } finally {
      this.#outboxes.delete(peer)
    }
  }

  #tell(peer: string, news: Partial<News>): Promise<unknown> {
    const neighbours = this.#deps.network.peers().slice(0, MAX_TOLD)
    return this.#deps.requests.call(peer, TELL, { ...news, told: neighbours.map(({ id }) => shortId(id)) })
  }
}

const emptyOutbox = (): Outbox => ({ records: [], ids: [], overflowed: false })
const isEmpty = ({ records, ids, overflowed }: Outbox): boolean => records.length + ids.length === 0 && !overflowed
