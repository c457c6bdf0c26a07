import { EventEmitter } from 'node:events'
import { LRUCache } from 'lru-cache'
import type { Logger } from 'pino'
import { EMPTY } from './channel.ts'
import type { Greeting } from './hello.ts'
import type { Ending, Session } from './session.ts'

/** Two nodes that dial each other at once get two connections. Both stay, since either may be in use already. */
const MAX_SESSIONS_PER_PEER = 4
const PROOF_OF_LIFE_MS = 5000
const BAN_MS = 30_000

/** A connected peer. */
export interface Presence extends Greeting {
  /** The oldest, which is the one to use. */
  session: Session
  spares: Session[]
}

/** Who is connected, with one running daemon to an identity. */
export class Roster extends EventEmitter<{ joined: [Presence]; left: [Presence, Ending] }> {
  readonly #log: Logger
  readonly #present = new Map<string, Presence>()
  readonly #copied = new WeakSet<Presence>()
  readonly #banned = new LRUCache<string, true>({ max: 1024, ttl: BAN_MS })

  constructor({ log }: { log: Logger }) {
    super()
    this.#log = log
  }

  get(peerId: string): Presence | undefined {
    return this.#present.get(peerId)
  }

  all(): Presence[] {
    return [...this.#present.values()]
  }

  /** The peers that are here to stay. */
  members(): Presence[] {
    return this.all().filter(({ peer }) => !peer.temporary)
  }

  /** Takes the peer in, or sends it away and returns false. */
  async admit(session: Session, greeting: Greeting): Promise<boolean> {
    const { id } = greeting.peer
    for (let rival = this.get(id); rival && rival.instance !== greeting.instance; rival = this.get(id)) {
      if (await this.#survives(rival.session)) {
        // The network may have held up the hello of a run that has ended since.
        if (await this.#survives(session)) this.#reportCopy(rival, session)
        await session.leave('duplicate')
        return false
      }
    }
    const known = this.get(id)
    if (this.#banned.has(id) || (known && known.spares.length + 1 >= MAX_SESSIONS_PER_PEER)) {
      await session.leave('crowded')
      return false
    }
    const presence = known ?? { ...greeting, session, spares: [] }
    void session.ended.then((ending) => this.#release(presence, session, ending))
    if (known) {
      known.spares.push(session)
    } else {
      this.#present.set(id, presence)
      this.emit('joined', presence)
    }
    return true
  }

  expel(peerId: string, reason: string): void {
    const presence = this.get(peerId)
    if (!presence) return
    this.#log.warn({ peer: peerId }, `dropped a peer: ${reason}`)
    this.#banned.set(peerId, true)
    for (const session of [presence.session, ...presence.spares]) session.drop()
  }

  /** Tells a copy of a running node from a node that restarted without closing its connection. */
  async #survives(session: Session): Promise<boolean> {
    try {
      await session.ask('ping', EMPTY, PROOF_OF_LIFE_MS)
      return true
    } catch {
      session.drop()
      await session.ended
      return false
    }
  }

  /** Once, though the copy keeps dialling. */
  #reportCopy(original: Presence, { peerId, remoteHost }: Session): void {
    if (this.#copied.has(original)) return
    this.#copied.add(original)
    const cure = 'stop it, delete identity.json from its home and start it again'
    this.#log.warn(`refused a second node at ${remoteHost} with the duplicate identity ${peerId}; ${cure}`)
  }

  #release(presence: Presence, session: Session, ending: Ending): void {
    const [oldest, ...spares] = [presence.session, ...presence.spares].filter((other) => other !== session)
    if (oldest) return void Object.assign(presence, { session: oldest, spares })
    this.#present.delete(presence.peer.id)
    this.emit('left', presence, ending)
  }
}
