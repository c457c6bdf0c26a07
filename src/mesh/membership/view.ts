import type { Session } from '../control/session.ts'
import type { Contact } from '../types.ts'
import { distance, nearestFirst, neighbourhoodBits, sharedBits, type Placed } from './keyspace.ts'

/** Another node that is here to stay. It has a session if it is connected. */
export interface Member extends Contact, Placed {
  session?: Session
}

/** What this node knows of the cluster at one moment, and where that lets it route a key. */
export class RoutingView {
  /** Every member known, but for those that have gone mute. */
  readonly live: Member[]
  readonly #self: Placed
  readonly #temporary: boolean
  readonly #bits: number

  constructor(self: Placed, temporary: boolean, known: Member[]) {
    this.#self = self
    this.#temporary = temporary
    this.#bits = neighbourhoodBits(self.position, known)
    this.live = known.filter(({ session }) => !session?.isMute)
  }

  /** Whether this node knows every member near `position`. In a small cluster it always does. */
  covers(position: number): boolean {
    return this.#temporary ? this.#bits === 0 : sharedBits(this.#self.position, position) >= this.#bits
  }

  /** Peers that know more about `position`, best first. Each is nearer to it than we are, so no route loops. */
  hops(position: number): Session[] {
    if (this.covers(position)) return []
    const ours = this.#temporary ? Infinity : distance(this.#self.position, position)
    const nearer = this.live.filter((member) => member.session && distance(member.position, position) < ours)
    return nearestFirst(nearer, position).flatMap(({ session }) => session ?? [])
  }
}
