import { BcastdError } from '../../base/errors.ts'
import { asBuffer, fromHex, hashAt } from '../../content/hash.ts'
import { HASH_SIZE } from '../../content/limits.ts'
import { checkContacts } from '../contacts.ts'
import { EMPTY } from '../control/channel.ts'
import type { Session } from '../control/session.ts'
import type { Sessions } from '../control/sessions.ts'
import { nearestFirst, placePeer, positionOf, sharedBits } from '../membership/keyspace.ts'
import type { Neighbours } from '../membership/neighbours.ts'
import { RECORD_COPIES } from '../transport/node.ts'
import type { Contact } from '../types.ts'
import { Records } from '../wire.generated.ts'
import { dhtKeyOf, type Kademlia } from './kademlia.ts'

export const MAX_BATCH = 1024
const DELIVERY_MS = 20_000

interface Dependencies {
  sessions: Sessions
  neighbours: Neighbours
  kademlia: Kademlia
}

/**
 * Carries provider records to the k nodes nearest to each, in bulk and along existing connections. Kademlia's own
 * `provide` costs a lookup and k streams for every record, and ends with each node connected to all others.
 */
export class RecordRouter {
  readonly #deps: Dependencies
  readonly #self: { id: string; position: number; session?: undefined }

  constructor(deps: Dependencies, { id }: { id: string }) {
    this.#deps = deps
    this.#self = placePeer(id)
    deps.sessions.onRequest('route-records', async (body) => {
      await this.place(...decode(body))
      return EMPTY
    })
    deps.sessions.onRequest('keep-records', async (body) => {
      await this.#keep(...decode(body))
      return EMPTY
    })
  }

  /** Resolves once every record is kept by at least one node other than its provider. */
  async place(provider: Contact, ids: string[]): Promise<void> {
    const view = this.#deps.neighbours.view()
    const candidates = [this.#self, ...view.live.filter(({ session }) => session)]
    const bucketHops = new Map<number, Session | undefined>()
    const toRoute = new Map<Session, string[]>()
    /** No session means this node. */
    const toKeep = new Map<Session | undefined, string[]>()
    for (const id of ids) {
      const position = positionOf(dhtKeyOf(id).bytes)
      const hops = view.hops(position)
      // Records for one bucket travel together, which makes for fewer and larger messages further on.
      const bucket = sharedBits(this.#self.position, position)
      const hop = hops.find((session) => session === bucketHops.get(bucket)) ?? hops[0]
      bucketHops.set(bucket, hop)
      if (hop) append(toRoute, hop, id)
      const keepers = hop ? [] : nearestFirst(candidates, position).slice(0, RECORD_COPIES)
      for (const keeper of keepers) if (keeper.id !== provider.id) append(toKeep, keeper.session, id)
    }

    const unplaced = new Set(ids)
    const deliver = async (method: string, session: Session | undefined, batch: string[]) => {
      if (session) await session.ask(method, Records.encode({ provider, ids: fromHex(batch.join('')) }), DELIVERY_MS)
      else await this.#keep(provider, batch)
      for (const id of batch) unplaced.delete(id)
    }
    await Promise.allSettled([
      ...[...toRoute].map(([session, batch]) => deliver('route-records', session, batch)),
      ...[...toKeep].map(([session, batch]) => deliver('keep-records', session, batch)),
    ])
    if (unplaced.size > 0) throw new BcastdError('unreachable', `no node took ${unplaced.size} provider records`)
  }

  async #keep(provider: Contact, ids: string[]): Promise<void> {
    if (provider.id !== this.#self.id) await this.#deps.kademlia.store(provider, ids)
  }
}

function append<K>(groups: Map<K, string[]>, key: K, id: string): void {
  const group = groups.get(key)
  if (group) group.push(id)
  else groups.set(key, [id])
}

function decode(body: Uint8Array): [provider: Contact, ids: string[]] {
  const records = Records.decode(body)
  const [provider] = checkContacts(records.provider ? [records.provider] : [])
  const count = records.ids.length / HASH_SIZE
  if (!provider?.addresses.length || !Number.isInteger(count) || count > MAX_BATCH) {
    throw new BcastdError('invalid', 'malformed provider records')
  }
  return [provider, Array.from({ length: count }, (_, index) => hashAt(asBuffer(records.ids), index))]
}
