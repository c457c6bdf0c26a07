// Who belongs to the cluster, as far as one node knows. A member that is missing may be on the other side of a
// partition, so only a side that no other can match may write it off. This is dynamic voting, with no clock or socket.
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
}

export class Roll {
  readonly #self: number
  readonly #members = new Map<string, Enrolled>()

  /** Those that were present when `saved` was taken are missing until they are met again. */
  constructor(self: string, saved: Enrolled[], now: number) {
    this.#self = placePeer(self).position
    for (const member of saved) {
      if (member.id === self) continue
      this.#members.set(member.id, member.state === 'present' ? { ...member, state: 'missing', seenAt: now } : member)
    }
  }

  all(): Enrolled[] {
    return [...this.#members.values()]
  }

  meet(id: string, place: string, now: number): void {
    const known = this.#members.get(id)
    const votes = known !== undefined && known.state !== 'gone' && known.votes
    for (const other of this.all()) if (other.state !== 'present' && other.place === place) this.release(other.id)
    this.#members.set(id, { id, place, state: 'present', seenAt: now, votes })
    this.#enfranchise()
  }

  lose(id: string, now: number): void {
    this.#update(id, { state: 'missing', seenAt: now })
  }

  /** It said that it stops. It will come back missing this node, so half is enough to write it off at once. */
  seeOff(id: string, now: number): void {
    this.lose(id, now)
    if (this.#lead() >= 0) this.#update(id, { state: 'gone' })
    this.#enfranchise()
  }

  /** It is no longer this node's to keep track of. */
  release(id: string): void {
    this.#members.delete(id)
    this.#enfranchise()
  }

  /** Lets time pass. */
  review(now: number): void {
    const isMajority = this.#lead() > 0
    for (const { id, state, seenAt } of this.all()) {
      if (state !== 'present' && now - seenAt >= FORGET_MS) this.#members.delete(id)
      else if (state === 'missing' && isMajority && now - seenAt >= WRITE_OFF_MS) this.#update(id, { state: 'gone' })
    }
    const gone = this.all().filter(({ state }) => state === 'gone')
    for (const { id } of gone.sort((a, b) => b.seenAt - a.seenAt).slice(MAX_GONE)) this.#members.delete(id)
    this.#enfranchise()
  }

  /** By how many the voters here outnumber the missing. Only the neighbourhood counts, as all in it know all of it. */
  #lead(): number {
    const members = this.all().flatMap((member) =>
      member.state === 'gone' ? [] : { ...member, ...placePeer(member.id) },
    )
    const bits = neighbourhoodBits(this.#self, members)
    const near = members.filter(({ position }) => sharedBits(this.#self, position) >= bits)
    const voters = near.filter(({ state, votes }) => state === 'present' && votes)
    return 1 + voters.length - near.filter(({ state }) => state === 'missing').length
  }

  #enfranchise(): void {
    if (this.all().some(({ state }) => state === 'missing')) return
    for (const member of this.#members.values()) member.votes = true
  }

  #update(id: string, change: Partial<Enrolled>): void {
    const member = this.#members.get(id)
    if (member) Object.assign(member, change)
  }
}
