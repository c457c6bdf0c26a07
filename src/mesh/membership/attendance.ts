import { join } from 'node:path'
import type { Logger } from 'pino'
import * as z from 'zod'
import { messageOf } from '../../base/errors.ts'
import { asBuffer } from '../../content/hash.ts'
import { bareAddress, isPeerId } from '../contacts.ts'
import { EMPTY } from '../control/channel.ts'
import type { Presence, Roster } from '../control/roster.ts'
import type { Ending } from '../control/session.ts'
import type { Sessions } from '../control/sessions.ts'
import type { Contact } from '../types.ts'
import { type Enrolled, Roll } from './roll.ts'
import { SavedFile } from './saved-file.ts'

const REVIEW_MS = 60_000
const REPORT_TIMEOUT_MS = 10_000

const wireReport = z.object({ startedAt: z.number(), gone: z.array(z.string()), youVote: z.boolean() })

interface Dependencies {
  log: Logger
  roster: Roster
  sessions: Sessions
}

export interface Absence {
  id: string
  awayMs: number
  /** It is written off: whatever it does elsewhere, it knows that it is not the cluster. */
  gone: boolean
}

/** Keeps the roll up to date and in the home. Its clock counts the node's running time, across restarts. */
export class Attendance {
  readonly #log: Logger
  readonly #roster: Roster
  readonly #id: string
  readonly #file: SavedFile<{ clock: number; members: Enrolled[] }>
  #roll: Roll
  #clockOffset = 0
  #timer: NodeJS.Timeout | undefined

  constructor({ log, roster, sessions }: Dependencies, { id, home }: { id: string; home: string }) {
    this.#log = log
    this.#roster = roster
    this.#id = id
    this.#roll = new Roll(id, [], 0)
    const content = () => ({ clock: this.#now, members: this.#roll.all() })
    this.#file = new SavedFile({ log, content }, join(home, 'members.json'))
    sessions.onRequest('roll', (_, from) => Buffer.from(JSON.stringify(this.#roll.reportTo(from))))
    roster.on('joined', (presence) => this.#joined(presence))
    roster.on('left', (presence, ending) => this.#left(presence, ending))
  }

  /** A home with no roll starts from the members that it remembers how to dial. */
  async load(remembered: Contact[]): Promise<void> {
    const found = await this.#file.load(({ clock, members }) => {
      if (!Number.isFinite(clock) || !members.every(({ id }) => isPeerId(id))) throw new Error('it is damaged')
      this.#clockOffset = clock - performance.now()
      this.#roll = new Roll(this.#id, members, clock, Date.now())
    })
    if (found) return
    const members = remembered.map(({ id }): Enrolled => ({ id, place: id, state: 'present', seenAt: 0, votes: true }))
    this.#roll = new Roll(this.#id, members, this.#now, Date.now())
  }

  start(): void {
    this.#timer = setInterval(() => this.#review(), REVIEW_MS).unref()
  }

  /** Call it before saying goodbye: of two nodes that stop together, at most one may see the other off. */
  stop(): Promise<void> {
    clearInterval(this.#timer)
    this.#timer = undefined
    return this.#file.close()
  }

  /** The members that it has known and does not hear now. */
  absent(): Absence[] {
    return this.#roll.all().flatMap(({ id, state, seenAt }) => {
      if (state !== 'present') return { id, awayMs: this.#now - seenAt, gone: state === 'gone' }
      return this.#roster.get(id)?.session.isMute ? { id, awayMs: 0, gone: false } : []
    })
  }

  get #now(): number {
    return Math.round(performance.now() + this.#clockOffset)
  }

  #joined(presence: Presence): void {
    const { peer } = presence
    if (peer.temporary || !this.#timer) return
    this.#roll.meet(peer.id, `${peer.host} ${bareAddress(peer.addresses[0] ?? '') ?? peer.id}`, this.#now)
    this.#file.save()
    void this.#consult(presence)
  }

  async #consult({ peer, session }: Presence): Promise<void> {
    try {
      const body = await session.ask('roll', EMPTY, REPORT_TIMEOUT_MS)
      if (!this.#timer) return
      this.#roll.hear(peer.id, wireReport.parse(JSON.parse(asBuffer(body).toString())))
      this.#file.save()
    } catch (error) {
      this.#log.debug({ peer: peer.id, reason: messageOf(error) }, 'could not compare rolls')
    }
  }

  #left({ peer }: Presence, ending: Ending): void {
    if (peer.temporary || !this.#timer) return
    if (ending === 'crowded') this.#roll.release(peer.id)
    else if (ending === 'stopping') this.#roll.seeOff(peer.id, this.#now)
    else this.#roll.lose(peer.id, this.#now)
    this.#file.save()
  }

  #review(): void {
    if (this.absent().length === 0) return
    this.#roll.review(this.#now)
    this.#file.save()
    if (this.absent().every(({ gone }) => gone)) return
    for (const presence of this.#roster.members()) void this.#consult(presence)
  }
}
