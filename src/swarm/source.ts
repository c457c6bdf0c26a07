import { type Range, RangeSet } from '../base/range-set.ts'
import { type Mark, Pace } from './pace.ts'

interface Request {
  start: number
  end: number
  mark: Mark
  /** The same moment, for the pace of the whole fetch. */
  overallMark: Mark
}

/** What a fetch knows about one neighbour, and what it is waiting for from there. */
export class Source {
  readonly id: string
  /** In another zone. */
  readonly foreign: boolean
  readonly addedAt: number
  readonly pace = new Pace({ minRuns: 2, max: 384, queueMs: 30 })
  has = new RangeSet()
  reserve = new RangeSet()
  offered = new RangeSet()
  readonly asked = new RangeSet()
  /** The size of `asked`. */
  load = 0
  /** What has arrived since a source that makes offers was last told. */
  untold?: RangeSet
  answered = false
  fetching = false
  /** It is late. What it was asked for may be asked of others, and it gets no more requests until it has caught up. */
  late = false
  /** It sent a bad block, and has not yet owned up to it. */
  suspect?: { block: number; since: number }
  readonly #requests: Request[] = []

  constructor(id: string, foreign: boolean, now: number) {
    this.id = id
    this.foreign = foreign
    this.addedAt = now
  }

  get trusted(): boolean {
    return !this.late && !this.suspect
  }

  /** When its oldest unfinished request went out. */
  get waitingSince(): number {
    return this.#requests[0]?.mark.at ?? Infinity
  }

  hasRoom(run: number): boolean {
    return this.load < Math.max(2 * run, this.pace.window)
  }

  holdsAny(blocks: RangeSet): boolean {
    return [this.has, this.reserve, this.asked].some((set) => set.firstShared(blocks) !== undefined)
  }

  /**
   * The last run that it has of `open`. New blocks are the ones that neighbours lack: a node that took the oldest first
   * would have nothing to give once it fell behind. But output is written in order, so a run below `behind` goes first.
   */
  newest(open: RangeSet, behind: number): Range | undefined {
    let newest = open.firstShared(this.has)
    if (!newest || newest[0] < behind || !this.fetching) return newest
    for (let run: Range | undefined = newest; run; run = open.firstShared(this.has, run[1])) newest = run
    return newest
  }

  ask(start: number, end: number, overall: Pace, now: number): void {
    this.has.delete(start, end)
    this.asked.add(start, end)
    this.load += end - start
    this.#requests.push({ start, end, mark: this.pace.mark(now), overallMark: overall.mark(now) })
  }

  /** Returns whether this finished a request. */
  deliver(start: number, end: number, overall: Pace, now: number): boolean {
    this.asked.delete(start, end)
    this.load -= end - start
    this.pace.count(end - start)
    overall.count(end - start)
    const finished = this.#takeFinished()
    for (const request of finished) {
      this.pace.finish(request.mark, now)
      overall.finish(request.overallMark, now)
    }
    return finished.length > 0
  }

  /** It does not have these after all. */
  withdraw(blocks: RangeSet): void {
    for (const set of [this.has, this.reserve, this.offered, this.asked]) set.deleteAll(blocks)
    this.load = this.asked.size
    this.#takeFinished()
  }

  /** Keeps the sets small, however long the fetch runs. */
  keepOnly(need: RangeSet): void {
    this.has = this.has.intersect(need)
    this.reserve = this.reserve.intersect(need)
  }

  #takeFinished(): Request[] {
    const unfinished = this.#requests.findIndex(({ start, end }) => this.asked.next(start) < end)
    if (this.load === 0) this.late = false
    return this.#requests.splice(0, unfinished === -1 ? this.#requests.length : unfinished)
  }
}
