import { LRUCache } from 'lru-cache'
import { shuffled } from '../../base/shuffled.ts'
import { checkContacts, MAX_CONTACTS } from '../contacts.ts'
import { EMPTY } from '../control/channel.ts'
import type { Dialer } from '../control/dialer.ts'
import type { Presence, Roster } from '../control/roster.ts'
import type { Ending } from '../control/session.ts'
import type { Sessions } from '../control/sessions.ts'
import type { Contact } from '../types.ts'
import { Contacts } from '../wire.generated.ts'
import { chooseNeighbours, dialsFirst, estimateSize, nearestFirst, placePeer, type Placed } from './keyspace.ts'
import { RoutingView, type Member } from './view.ts'

const TEND_MS = 5000
/** A newcomer that we hear of is probably dialling us already. This gives it time. */
const SETTLE_MS = 500
/** Few, so that what each new peer tells us improves the choice of the next. */
const PARALLEL_DIALS = 4
const TEMPORARY_NODE_PEERS = 4
/** Above this many peers, idle ones that the node's place in the DHT does not call for are let go. */
const MAX_IDLE_PEERS = 64
const IDLE_MS = 10_000
/** Longer than neighbours take to stop listing a dead node. */
const SHUN_MS = 3 * TEND_MS
const LATELY_MS = 5 * 60_000

interface Dependencies {
  roster: Roster
  sessions: Sessions
  dialer: Dialer
}

/** Learns of members from its peers' lists, and keeps the connections that routing needs. */
export class Neighbours {
  readonly #deps: Dependencies
  readonly #self: Placed
  readonly #temporary: boolean
  readonly #dialling = new Set<string>()
  /** Members that others may still list, but that we saw go or could not reach. */
  readonly #shunned = new LRUCache<string, true>({ max: 1024, ttl: SHUN_MS })
  readonly #lost = new LRUCache<string, true>({ max: 256, ttl: LATELY_MS })
  #listChanged = false
  #timer: NodeJS.Timeout | undefined
  #settling: NodeJS.Timeout | undefined

  constructor(deps: Dependencies, { id, temporary }: { id: string; temporary: boolean }) {
    this.#deps = deps
    this.#self = placePeer(id)
    this.#temporary = temporary
    deps.roster.on('joined', (presence) => this.#joined(presence))
    deps.roster.on('left', (presence, ending) => this.#left(presence, ending))
    deps.sessions.onRequest('neighbours', (body, from) => {
      const presence = deps.roster.get(from)
      if (presence) presence.neighbours = checkContacts(Contacts.decode(body).contacts)
      this.#fillSoon()
      return EMPTY
    })
  }

  start(): void {
    this.#timer = setInterval(() => this.#tend(), TEND_MS)
  }

  stop(): void {
    clearInterval(this.#timer)
    clearTimeout(this.#settling)
    this.#timer = undefined
  }

  /** Members that vanished in the last few minutes without a goodbye. */
  get latelyLost(): string[] {
    return [...this.#lost.keys()]
  }

  /** The connected members that answer, as told to peers. */
  list(): Contact[] {
    const members = this.#deps.roster
      .members()
      .flatMap(({ contact, session }) => (session.isMute ? [] : toMember(contact)))
    return nearestFirst(members, this.#self.position).slice(0, MAX_CONTACTS)
  }

  estimateSize(): number {
    return estimateSize(this.#self.position, this.#known())
  }

  view(): RoutingView {
    return new RoutingView(this.#self, this.#temporary, this.#known())
  }

  /** Connected members, oldest first, and then those that peers list. */
  #known(): Member[] {
    const { roster } = this.#deps
    const known = new Map<string, Member>()
    for (const { contact, session } of roster.members()) known.set(contact.id, { ...toMember(contact), session })
    for (const contact of roster.all().flatMap(({ neighbours }) => neighbours)) {
      const { id } = contact
      if (!known.has(id) && id !== this.#self.id && !this.#shunned.has(id)) known.set(id, toMember(contact))
    }
    return [...known.values()]
  }

  /** Those we have or are dialling come first. The rest are picked at random, to spread the load. */
  #wanted(): Member[] {
    const known = this.#known()
    const isTaken = ({ id, session }: Member) => session !== undefined || this.#dialling.has(id)
    const ranked = [...known.filter(isTaken), ...shuffled(known.filter((member) => !isTaken(member)))]
    return this.#temporary ? ranked.slice(0, TEMPORARY_NODE_PEERS) : chooseNeighbours(this.#self.position, ranked)
  }

  #joined({ contact, peer, session, neighbours }: Presence): void {
    this.#shunned.delete(peer.id)
    this.#lost.delete(peer.id)
    // Peers rely on us to know our own neighbourhood. A link to a far node is no news.
    this.#listChanged ||= !peer.temporary && this.view().covers(placePeer(peer.id).position)
    this.#deps.dialer.note([contact, ...neighbours])
    if (session.connection.direction === 'inbound') return this.#fillSoon()
    // Our hello left a round trip ago. With a fresh list, the later of any two of our peers hears of the earlier.
    session.tell('neighbours', this.#encodeList())
    this.#fill()
  }

  #left({ peer }: Presence, ending: Ending): void {
    if (peer.temporary) return
    if (ending !== 'crowded') this.#shunned.set(peer.id, true)
    if (ending === 'lost') this.#lost.set(peer.id, true)
    this.#listChanged = true
    this.#fill()
  }

  #fillSoon(): void {
    if (this.#timer) this.#settling ??= setTimeout(() => this.#fill(), SETTLE_MS)
  }

  #tend(): void {
    if (this.#listChanged) {
      const list = this.#encodeList()
      for (const { session } of this.#deps.roster.all()) session.tell('neighbours', list)
      this.#listChanged = false
    }
    this.#fill()
    this.#trim()
  }

  #fill(): void {
    clearTimeout(this.#settling)
    this.#settling = undefined
    if (this.#timer === undefined) return
    this.#deps.dialer.note(this.#known())
    const missing = this.#wanted().filter(({ id, session }) => !session && !this.#dialling.has(id))
    const { position } = this.#self
    const inOrder = nearestFirst(missing, position)
    for (const member of inOrder) {
      if (this.#dialling.size < PARALLEL_DIALS && dialsFirst(position, member.position)) void this.#dial(member)
    }
    // The others may be about to dial us, so they come last and slowly.
    for (const member of inOrder.reverse()) {
      if (this.#dialling.size < PARALLEL_DIALS / 2 && !this.#dialling.has(member.id)) void this.#dial(member)
    }
  }

  async #dial(member: Member): Promise<void> {
    this.#dialling.add(member.id)
    await this.#deps.dialer.connect(member).catch(() => this.#shunned.set(member.id, true))
    this.#dialling.delete(member.id)
    this.#fill()
  }

  #trim(): void {
    const all = this.#deps.roster.all()
    if (all.length <= MAX_IDLE_PEERS) return
    const wanted = new Set(this.#wanted().map(({ id }) => id))
    const surplus = all
      // A temporary node cannot be dialled again by whoever needs it.
      .filter(({ peer }) => !peer.temporary && !wanted.has(peer.id))
      .map(({ session, spares }) => [session, ...spares])
      .filter((sessions) => sessions.every(({ idleMs }) => idleMs > IDLE_MS))
    for (const session of surplus.slice(MAX_IDLE_PEERS - all.length).flat()) void session.leave('crowded')
  }

  #encodeList(): Uint8Array {
    return Contacts.encode({ contacts: this.list() })
  }
}

const toMember = ({ id, addresses }: Contact): Member => ({ ...placePeer(id), addresses })
