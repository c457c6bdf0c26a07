import { LRUCache } from 'lru-cache'
import type { Contact, Mesh } from '../mesh/mesh.ts'
import { decodeMessage, encodeMessage, type Message } from '../swarm/messages.ts'
import type { Control, Referral } from './link/control.generated.ts'

const MAX_REFERRALS = 32

/** How to reach the peers that the swarm's messages name, and where they are. The swarm itself knows only their ids. */
export class Contacts {
  readonly #mesh: Mesh
  readonly #zone?: string
  readonly #heardOf = new LRUCache<string, Referral>({ max: 4096 })

  constructor(mesh: Mesh, zone: string | undefined) {
    this.#mesh = mesh
    this.#zone = zone
  }

  of(peerId: string): Contact {
    return this.#heardOf.get(peerId) ?? { id: peerId, addresses: [] }
  }

  note({ id, addresses }: Contact): void {
    this.#heardOf.set(id, { ...this.#heardOf.get(id), id, addresses })
  }

  isForeign(peerId: string): boolean {
    return this.#zone !== undefined && (this.#referral(peerId)?.zone ?? this.#zone) !== this.#zone
  }

  enclose(message: Message): Partial<Control> {
    const named = 'peers' in message ? message.peers : []
    return {
      message: new Uint8Array(encodeMessage(message)),
      peers: named.flatMap((peerId) => this.#referral(peerId) ?? []),
    }
  }

  /** Gives nothing for a type of message that this version does not know. */
  unwrap({ message, peers }: Control): Message | undefined {
    for (const referral of peers.slice(0, MAX_REFERRALS)) this.#heardOf.set(referral.id, referral)
    return decodeMessage(message)
  }

  #referral(peerId: string): Referral | undefined {
    return this.#mesh.peer(peerId) ?? this.#heardOf.get(peerId)
  }
}
