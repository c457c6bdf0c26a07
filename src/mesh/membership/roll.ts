// Who belongs to the cluster, as far as one node knows. A member that is missing may be on the other side of a
// partition, so only a side that no other can match may write it off. This is dynamic-linear voting: a tie
// goes to the side with the member that has run longest. It has no clock or socket.
import { neighbourhoodBits, placePeer, sharedBits } from './keyspace.ts'

const MINUTE_MS = 60_000
/** Far longer than it takes to notice every loss, so that a small side never sees itself as a majority meanwhile. */
export const WRITE_OFF_MS = 5 * MINUTE_MS
/** After this long a member is taken to be gone for good, even by a minority. */
export const FORGET_MS = 7 * 24 * 60 * MINUTE_MS
/** Of members that are written off. A fleet whose nodes come and go would otherwise list them all. */
const MAX_GONE = 1024

export interface Enrolled {
  id: string
  /** Its host and address. Another identity that appears there has replaced it. */
  place: string
  state: 'present' | 'missing' | 'gone'
  /** When it was last present. */
  seenAt: number
  /** False if it was met after another went missing. Otherwise a small side could grow into a second majority. */
  votes: boolean
  /** When it started, if it has said. This only puts members in an order, so a wrong clock does no harm. */
  startedAt?: number
}

/** What one member tells another of its roll. */
export interface RollReport {
  startedAt: number
  /** Those that it has written off. */
  gone: string[]
  /** Whether the other votes in its roll. */
  youVote: boolean
}

type Starter = Pick<Enrolled, 'id' | 'startedAt'>

/** One that has not said when it started may have been the first. */
const isSenior = (a: Starter, b: Starter): boolean =>
  a.startedAt !== undefined &&
  b.startedAt !== undefined &&
  (a.startedAt < b.startedAt || (a.startedAt === b.startedAt && a.id < b.id))

const startAfter = (members: Starter[]): number => Math.max(0, ...members.map(({ startedAt = 0 }) => startedAt)) + 1

export class Roll {
  readonly #self: Required<Starter>
  readonly #members = new Map<string, Enrolled>()
  /** Not met since this node started, so another may have later news of them. */
  readonly #unmet = new Set<string>()
  /** Members that went on without this node. Its own roll may be out of date, so it writes nobody off. */
  readonly #doubters = new Set<string>()

  /** Those that were present when `saved` was taken are missing until they are met again. */
  constructor(self: string, saved: Enrolled[], now: number, startedAt = 0) {
    for (const member of saved) {
      if (member.id === self) continue
      this.#members.set(member.id, member.state === 'present' ? { ...member, state: 'missing', seenAt: now } : member)
      this.#unmet.add(member.id)
    }
    this.#self = { id: self, startedAt: Math.max(startedAt, startAfter(saved)) }
  }

  all(): Enrolled[] {
    return [...this.#members.values()]
  }

  meet(id: string, place: string, now: number): void {
    const known = this.#members.get(id)
    const votes = known !== undefined && known.state !== 'gone' && known.votes
    for (const other of this.all()) if (other.state !== 'present' && other.place === place) this.release(other.id)
    this.#members.set(id, { id, place, state: 'present', seenAt: now, votes })
    this.#unmet.delete(id)
    this.#enfranchise()
  }

  reportTo(id: string): RollReport {
    const gone = this.all().flatMap((member) => (member.state === 'gone' ? member.id : []))
    const member = this.#members.get(id)
    const youVote = member && member.state !== 'gone' ? member.votes : !this.#missesAny
    return { startedAt: this.#self.startedAt, gone, youVote }
  }

  /** Takes in a member's report. Those that a voter wrote off while this node was down are gone here too. */
  hear(id: string, { startedAt, gone, youVote }: RollReport): void {
    const member = this.#members.get(id)
    if (member?.state !== 'present') return
    member.startedAt = startedAt
    if (!member.votes) return
    if (youVote) this.#doubters.delete(id)
    else this.#doubters.add(id)
    for (const other of gone) if (this.#unmet.has(other)) this.#update(other, { state: 'gone' })
    this.#enfranchise()
  }

  lose(id: string, now: number): void {
    this.#update(id, { state: 'missing', seenAt: now })
  }

  /** It said that it stops. It will come back missing this node, and as the youngest, so it can be written off at once. */
  seeOff(id: string, now: number): void {
    this.lose(id, now)
    this.#update(id, { startedAt: startAfter([this.#self, ...this.all()]) })
    if (this.#prevails()) this.#update(id, { state: 'gone' })
    this.#enfranchise()
  }

  /** It is no longer this node's to keep track of. */
  release(id: string): void {
    this.#members.delete(id)
    this.#enfranchise()
  }

  /** Lets time pass. */
  review(now: number): void {
    const prevails = this.#prevails()
    for (const { id, state, seenAt } of this.all()) {
      if (state !== 'present' && now - seenAt >= FORGET_MS) this.#members.delete(id)
      else if (state === 'missing' && prevails && now - seenAt >= WRITE_OFF_MS) this.#update(id, { state: 'gone' })
    }
    const gone = this.all().filter(({ state }) => state === 'gone')
    for (const { id } of gone.sort((a, b) => b.seenAt - a.seenAt).slice(MAX_GONE)) this.#members.delete(id)
    this.#enfranchise()
  }

  /** Whether the voters here outweigh the missing. Only the neighbourhood counts, as all in it know all of it. */
  #prevails(): boolean {
    if (this.#doubters.size > 0) return false
    const self = placePeer(this.#self.id).position
    const members = this.all().flatMap((member) =>
      member.state === 'gone' ? [] : { ...member, ...placePeer(member.id) },
    )
    const bits = neighbourhoodBits(self, members)
    const near = members.filter(({ position }) => sharedBits(self, position) >= bits)
    const voters = [this.#self, ...near.filter(({ state, votes }) => state === 'present' && votes)]
    const missing = near.filter(({ state }) => state === 'missing')
    if (voters.length !== missing.length) return voters.length > missing.length
    return voters.some((voter) => missing.every((member) => isSenior(voter, member)))
  }

  get #missesAny(): boolean {
    return this.all().some(({ state }) => state === 'missing')
  }

  #enfranchise(): void {
    if (this.#missesAny) return
    this.#doubters.clear()
    for (const member of this.#members.values()) member.votes = true
  }

  #update(id: string, change: Partial<Enrolled>): void {
    const member = this.#members.get(id)
    if (member) Object.assign(member, change)
  }
}
