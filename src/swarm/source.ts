import { RangeSet } from '../base/range-set.ts'
import { type Departure, RequestWindow } from './request-window.ts'
import type { SourceId } from './source-id.ts'

/** How many blocks may be past cancelling, in a source's socket, and a little more. */
export const IN_SOCKETS = 40

interface Request {
  blocks: RangeSet
  mark: Departure
  /** The same moment, for the window of the whole download. */
  overallMark: Departure
}

/** What a download knows of one source, and what it is waiting for from there. */
export class Source {
  readonly id: SourceId
  /** In another zone. */
  readonly foreign: boolean
  readonly addedAt: number
  readonly window = new RequestWindow(2)
  /**
   * A neighbour is asked for a few blocks that it holds, and a predecessor for many that it has promised.
   * The others are asked for nothing: one has yet to answer a `join`, and one is only finishing its requests.
   */
  role: 'neighbour' | 'predecessor' | 'joining' | 'leaving'
  /** Its blocks, if it is one piece. */
  piece?: RangeSet
  has = new RangeSet()
  promised = new RangeSet()
  reserve = new RangeSet()
  offered = new RangeSet()
  readonly asked = new RangeSet()
  /** What it has been asked for as urgent, since it became the predecessor. */
  urged = new RangeSet()
  /** The size of `asked`. */
  load = 0
  /** All the blocks that it has sent. */
  delivered = 0
  /** It makes offers, and waits to hear when they have arrived. */
  superSeeds = false
  /** A predecessor that gets no more requests, while another is looked for. */
  isBeingReplaced = false
  /** A neighbour that is kept beside a predecessor. */
  isHelper = false
  answered = false
  fetching = false
  /** For how long it has sent nothing at all, and no block that was asked for. */
  silentMs = 0
  starvedMs = 0
  /** What it was asked for may be asked of others. */
  late = false
  /** It sent a bad block, and has not yet owned up to it. */
  suspect?: { block: number; since: number }
  readonly #requests: Request[] = []
  #heardAt = 0

  constructor(id: SourceId, { foreign, role }: Pick<Source, 'foreign' | 'role'>, now: number) {
    this.id = id
    this.foreign = foreign
    this.role = role
    this.addedAt = now
  }

  get dependable(): boolean {
    return !this.late && !this.suspect
  }

  /** When its oldest unfinished request went out. */
  get waitingSince(): number {
    return this.#requests[0]?.mark.at ?? Infinity
  }

  /** Everything that it could be asked for, or has been. */
  get supply(): RangeSet[] {
    return [this.has, this.promised, this.reserve, this.asked]
  }

  supplies(blocks: RangeSet): boolean {
    return this.supply.some((set) => set.firstShared(blocks))
  }

  hear(now: number): void {
    this.silentMs = 0
    this.#heardAt = now
  }

  wait(ms: number, { isCapped }: { isCapped: boolean }, now: number): void {
    this.silentMs = Math.min(this.silentMs + ms, now - this.#heardAt)
    this.starvedMs = this.load > 0 && !isCapped ? this.starvedMs + ms : 0
  }

  ask(blocks: RangeSet): void {
    this.load = this.asked.addAll(blocks).size
  }

  /** Only short requests are timed: a long one waits for blocks that the source does not have yet. */
  time(blocks: RangeSet, overall: RequestWindow, now: number): void {
    this.#requests.push({ blocks, mark: this.window.mark(now), overallMark: overall.mark(now) })
  }

  deliver(blocks: RangeSet, overall: RequestWindow, now: number): void {
    this.hear(now)
    this.starvedMs = 0
    this.delivered += blocks.size
    this.window.count(blocks.size)
    overall.count(blocks.size)
    for (const request of this.forget(blocks)) {
      this.window.finish(request.mark, now)
      overall.finish(request.overallMark, now)
    }
    if (this.#requests.length === 0) this.late = false
  }

  /** These are no longer expected. Returns the requests that this ends. */
  forget(blocks: RangeSet): Request[] {
    this.load = this.asked.deleteAll(blocks).size
    const unfinished = this.#requests.findIndex((request) => this.asked.firstShared(request.blocks))
    return this.#requests.splice(0, unfinished === -1 ? this.#requests.length : unfinished)
  }

  /** It cannot supply these after all. */
  retract(blocks: RangeSet): void {
    for (const set of [this.has, this.promised, this.reserve, this.offered]) set.deleteAll(blocks)
    this.forget(blocks)
    if (this.load === 0) this.late = false
  }
}
