import { checkContacts, MAX_CONTACTS } from '../contacts.ts'
import type { Dialer } from '../control/dialer.ts'
import type { Sessions } from '../control/sessions.ts'
import type { Contact, Profile } from '../types.ts'
import { Contacts, Lookup } from '../wire.generated.ts'
import { nearestFirst, placePeer, positionOf } from './keyspace.ts'
import type { Neighbours } from './neighbours.ts'

const HOP_MS = 4000
const HOPS_TRIED = 2

interface Dependencies {
  sessions: Sessions
  neighbours: Neighbours
  dialer: Dialer
  profile(): Profile
}

/**
 * Finds the members nearest to a key by passing the question along existing connections, to a node that knows that
 * part of the key space. Kademlia's own lookup gives the same nodes, but dials every one on the way.
 */
export class Closest {
  readonly #deps: Dependencies

  constructor(deps: Dependencies) {
    this.#deps = deps
    deps.sessions.onRequest('closest', async (body) => {
      const { position, count } = Lookup.decode(body)
      return Contacts.encode({ contacts: await this.#lookUp(position, Math.min(count, MAX_CONTACTS)) })
    })
  }

  async find(key: Uint8Array, count: number): Promise<string[]> {
    const found = await this.#lookUp(positionOf(key), count)
    this.#deps.dialer.note(found)
    return found.map(({ id }) => id)
  }

  async #lookUp(position: number, count: number): Promise<Contact[]> {
    const view = this.#deps.neighbours.view()
    const self = this.#deps.profile()
    const nearest = (contacts: Contact[]) => {
      const distinct = new Map([...contacts, ...(self.temporary ? [] : [self])].map((contact) => [contact.id, contact]))
      const placed = [...distinct.values()].map(({ id, addresses }) => ({ ...placePeer(id), addresses }))
      return nearestFirst(placed, position).slice(0, count)
    }
    for (const hop of view.hops(position).slice(0, HOPS_TRIED)) {
      try {
        const reply = await hop.ask('closest', Lookup.encode({ position, count }), HOP_MS)
        const theirs = checkContacts(Contacts.decode(reply).contacts)
        // They know better who is alive there, so ours only make up a shortfall.
        return nearest(theirs.length < count ? [...view.live, ...theirs] : theirs)
      } catch {
        // The next hop may answer.
      }
    }
    return nearest(view.live)
  }
}
