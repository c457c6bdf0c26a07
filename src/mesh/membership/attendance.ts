import { join } from 'node:path'
import type { Logger } from 'pino'
import { bareAddress, isPeerId } from '../contacts.ts'
import type { Presence, Roster } from '../control/roster.ts'
import type { Ending } from '../control/session.ts'
import type { Contact } from '../types.ts'
import { type Enrolled, Roll } from './roll.ts'
import { SavedFile } from './saved-file.ts'

const REVIEW_MS = 60_000

export interface Absence {
  id: string
  awayMs: number
  /** It is written off: whatever it does elsewhere, it knows that it is not the cluster. */
  gone: boolean
}

/** Keeps the roll up to date and in the home. Its clock counts the node's running time, across restarts. */
export class Attendance {
  readonly #roster: Roster
  readonly #id: string
  readonly #file: SavedFile<{ clock: number; members: Enrolled[] }>
  #roll: Roll
  #clockOffset = 0
  #timer: NodeJS.Timeout | undefined

  constructor({ log, roster }: { log: Logger; roster: Roster }, { id, home }: { id: string; home: string }) {
    this.#roster = roster
    this.#id = id
    this.#roll = new Roll(id, [], 0)
    const content = () => ({ clock: this.#now, members: this.#roll.all() })
    this.#file = new SavedFile({ log, content }, join(home, 'members.json'))
    roster.on('joined', (presence) => this.#joined(presence))
    roster.on('left', (presence, ending) => this.#left(presence, ending))
  }

  /** A home with no roll starts from the members that it remembers how to dial. */
  async load(remembered: Contact[]): Promise<void> {
    const found = await this.#file.load(({ clock, members }) => {
      if (!Number.isFinite(clock) || !members.every(({ id }) => isPeerId(id))) throw new Error('it is damaged')
      this.#clockOffset = clock - performance.now()
      this.#roll = new Roll(this.#id, members, clock)
    })
    if (found) return
    const members = remembered.map(({ id }): Enrolled => ({ id, place: id, state: 'present', seenAt: 0, votes: true }))
    this.#roll = new Roll(this.#id, members, this.#now)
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

  #joined({ peer }: Presence): void {
    if (peer.temporary || !this.#timer) return
    this.#roll.meet(peer.id, `${peer.host} ${bareAddress(peer.addresses[0] ?? '') ?? peer.id}`, this.#now)
    this.#file.save()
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
  }
}
