import { peerIdFromString } from '@libp2p/peer-id'
import { multiaddr } from '@multiformats/multiaddr'
import { LRUCache } from 'lru-cache'
import { BcastdError, errnoOf, messageOf } from '../../base/errors.ts'
import { bareAddress, contactOf } from '../contacts.ts'
import type { Node } from '../transport/node.ts'
import type { Contact } from '../types.ts'
import type { Presence, Roster } from './roster.ts'
import type { Sessions } from './sessions.ts'

const PLAIN_REASONS: Record<string, string> = {
  ECONNREFUSED: 'nothing listens there',
  EHOSTUNREACH: 'no route leads there',
  ENETUNREACH: 'no route leads there',
}

export class DialFailure extends BcastdError {
  /** The cause alone, without the address. */
  readonly reason: string

  constructor(target: string, cause: unknown) {
    const reason = reasonOf(cause)
    super('unreachable', `cannot reach ${target}: ${reason}`, { cause })
    this.reason = reason
  }
}

/** Connects to nodes by id or by address, one dial to a node at a time. Fails with a `DialFailure`. */
export class Dialer {
  readonly #node: Node
  readonly #sessions: Sessions
  readonly #roster: Roster
  readonly #noted = new LRUCache<string, string[]>({ max: 4096 })
  readonly #dialling = new Map<string, Promise<Presence>>()

  constructor({ node, sessions, roster }: { node: Node; sessions: Sessions; roster: Roster }) {
    this.#node = node
    this.#sessions = sessions
    this.#roster = roster
  }

  /** Makes these nodes connectable by id alone. */
  note(contacts: Contact[]): void {
    for (const { id, addresses } of contacts) if (addresses.length > 0) this.#noted.set(id, addresses)
  }

  async connect({ id, addresses }: Contact): Promise<Presence> {
    const present = this.#roster.get(id) ?? this.#dialling.get(id)
    if (present) return present
    const dial = this.#dialContact(contactOf(id, [...addresses, ...(this.#noted.get(id) ?? [])]))
    this.#dialling.set(id, dial)
    return dial.finally(() => this.#dialling.delete(id))
  }

  /** Connects to whichever member listens at `address`. */
  async connectTo(address: string): Promise<Presence> {
    try {
      return await this.#dial(multiaddr(address))
    } catch (error) {
      throw new DialFailure(address, error)
    }
  }

  async #dialContact({ id, addresses }: Contact): Promise<Presence> {
    try {
      // Given only an id, libp2p looks in the peer store and then in the DHT.
      return await this.#dial(addresses.length > 0 ? addresses.map((text) => multiaddr(text)) : peerIdFromString(id))
    } catch (error) {
      const dialledUs = this.#roster.get(id)
      if (dialledUs) return dialledUs
      throw new DialFailure(addresses.length > 0 ? `${id} at ${addresses.map(bareAddress).join(', ')}` : id, error)
    }
  }

  async #dial(target: Parameters<Node['dial']>[0]): Promise<Presence> {
    // Unforced, libp2p may hand back a connection that is closing, or abort one as a duplicate after it is in use.
    const connection = await this.#node.dial(target, { force: true })
    await this.#sessions.admitted(connection)
    const presence = this.#roster.get(connection.remotePeer.toString())
    if (!presence) throw new Error('it hung up')
    return presence
  }
}

function reasonOf(error: unknown): string {
  if (error instanceof AggregateError) return [...new Set(error.errors.map(reasonOf))].join(', and ')
  if (/aborted|timed? ?out/i.test(messageOf(error))) return 'it did not answer in time'
  return PLAIN_REASONS[errnoOf(error) ?? ''] ?? messageOf(error)
}
