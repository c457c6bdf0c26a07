import { type Range, RangeSet } from '../base/range-set.ts'
import type { Ask, News } from './messages.ts'
import { Overdue } from './overdue.ts'
import { Pace } from './pace.ts'
import { Source } from './source.ts'
import { blocksToImport } from './zones.ts'

export interface FetcherDeps {
  self: string
  send(source: string, ask: Ask): void
  /** The source has been removed for sending wrong bytes. */
  expel(source: string): void
  /** How many more blocks the disk and the rate cap allow now. */
  allowance(): number
  random(): number
}

/** How many windows the newest block may get ahead of the oldest that is missing. */
const REACH = 20
/** By what share a node that has fallen behind may widen its window. */
const CATCH_UP = 0.75
const MIN_LATE_MS = 200
const MIN_PATIENCE_MS = 750
/** How long a source has to own up to a bad block. */
const CONFESSION_MS = 3000

/** Whom to ask for what. The least busy source is asked for the newest blocks that it has. */
export class Fetcher {
  readonly sources = new Map<string, Source>()
  readonly #deps: FetcherDeps
  readonly #pace = new Pace({ minRuns: 4, max: 384, queueMs: 30 })
  readonly #overdue: Overdue
  #need = new RangeSet()
  /** Needed, and not on its way from a source that is on time. */
  #open = new RangeSet()
  /** Parts of `#open`: what a reader waits for, what may come from other zones, and what may come from anywhere. */
  #urgent = new RangeSet()
  #imports = new RangeSet()
  #anywhere = new RangeSet()
  /** How many blocks a typical neighbour is ahead. */
  #lag = 0

  constructor(deps: FetcherDeps, now: number) {
    this.#deps = deps
    this.#overdue = new Overdue(now)
  }

  get need(): RangeSet {
    return this.#need
  }

  /** How long a block may take to come round through the swarm. */
  get patience(): number {
    return Math.max(MIN_PATIENCE_MS, 10 * this.#pace.latency)
  }

  /** Replaces what is needed. `urgent` blocks go first, and are taken from whoever has them. */
  want(need: RangeSet, urgent: RangeSet, now: number): void {
    const changed = !need.minus(this.#need).isEmpty || !this.#need.minus(need).isEmpty
    this.#need = need
    this.#urgent = urgent
    if (changed) for (const { id } of this.sources.values()) this.#deps.send(id, { type: 'need', blocks: need.clone() })
    this.#replan(now)
  }

  add(id: string, foreign: boolean, now: number): void {
    this.sources.set(id, new Source(id, foreign, now))
  }

  remove(id: string, now: number): void {
    if (this.sources.delete(id)) this.#replan(now)
  }

  hear(id: string, news: News, now: number): void {
    const source = this.sources.get(id)
    if (!source) return
    source.answered = true
    if (news.type === 'fetching') source.fetching = true
    if (news.type === 'have') source.has.addAll(news.blocks)
    if (news.type === 'offer') source.offered.addAll(news.blocks)
    if (news.type === 'reserve') {
      source.reserve.addAll(news.blocks)
      source.untold ??= new RangeSet()
    }
    if (news.type !== 'lost') return this.#pump(now, [source])
    source.withdraw(news.blocks)
    if (source.suspect && news.blocks.has(source.suspect.block)) source.suspect = undefined
    this.#replan(now)
  }

  /** Blocks that were asked of this source have arrived, and are right. */
  arrived(id: string, start: number, end: number, now: number): void {
    const source = this.sources.get(id)
    this.gained(start, end)
    this.#overdue.arrived(end, now)
    if (!source?.asked.covers(start, end) || !source.deliver(start, end, this.#pace, now)) return
    this.#tell(source)
    this.#pump(now)
  }

  /** Blocks are here, from wherever. */
  gained(start: number, end: number): void {
    if (this.#need.next(start) >= end) return
    this.#need.delete(start, end)
    this.#close(start, end)
    for (const source of this.sources.values()) source.untold?.add(start, end)
  }

  rejected(id: string, block: number, now: number): void {
    const source = this.sources.get(id)
    if (!source) return
    const blocks = RangeSet.of(block, block + 1)
    source.suspect ??= { block, since: now }
    source.withdraw(blocks)
    this.#deps.send(id, { type: 'bad', blocks })
    this.#replan(now)
  }

  tick(now: number): void {
    // With nothing left to ask for, the last blocks are worth asking for twice.
    const lateAfter = Math.max(MIN_LATE_MS, this.#pace.latency * (this.#open.isEmpty ? 2 : 4))
    for (const source of this.sources.values()) {
      source.keepOnly(this.#need)
      if ((source.untold?.size ?? 0) > 4 * this.#pace.window) this.#tell(source)
      if (now - source.waitingSince > lateAfter) source.late = true
      if (!source.suspect || now - source.suspect.since < CONFESSION_MS) continue
      this.sources.delete(source.id)
      this.#deps.expel(source.id)
    }
    const leads = [...this.sources.values()].filter(({ fetching }) => fetching).map(({ has }) => has.size)
    this.#lag = leads.sort((a, b) => a - b)[leads.length >> 1] ?? 0
    this.#replan(now)
  }

  /** The allowance may have grown. */
  resume(now: number): void {
    this.#pump(now)
  }

  /** Needed blocks that no dependable source claims to hold. */
  unavailable(): RangeSet {
    return this.#without(this.#need, ({ has, reserve, asked }) => [has, reserve, asked])
  }

  #without(blocks: RangeSet, setsOf: (source: Source) => RangeSet[]): RangeSet {
    const rest = blocks.clone()
    for (const source of this.sources.values())
      if (source.trusted) for (const set of setsOf(source)) rest.deleteAll(set)
    return rest
  }

  #replan(now: number): void {
    const sources = [...this.sources.values()]
    const zoned = sources.some(({ foreign }) => foreign)
    const { patience } = this
    this.#open = this.#without(this.#need, ({ asked }) => [asked])
    this.#urgent = this.#urgent.intersect(this.#need)
    const overdue = this.#overdue.blocks({ patience, idle: this.#load() === 0, zoned, now }).intersect(this.#open)
    this.#anywhere = this.#without(overdue, ({ has, foreign }) => (foreign ? [] : [has]))
    this.#imports = zoned ? blocksToImport(this.#deps.self, sources, this.#open) : new RangeSet()
    this.#pump(now)
  }

  /** After news from one source, the others have no more to give than before. */
  #pump(now: number, candidates: Iterable<Source> = this.sources.values()): void {
    const { run } = this.#pace
    // With equal links, time that a downlink spends idle is never made up, so those who are behind get more of the queues.
    const window = this.#pace.window + Math.min(CATCH_UP * this.#pace.window, this.#lag / 2)
    const load = this.#load()
    const limit = load + this.#deps.allowance()
    let expected = load
    for (const source of this.sources.values()) {
      if (!source.offered.isEmpty) expected += this.#takeOffers(source, Math.min(2 * window, limit) - expected, now)
    }
    if (expected + run > window) return

    const able = [...candidates].filter((source) => source.trusted && source.hasRoom(run))
    while (expected + run <= window && expected < limit && able.length > 0) {
      const source = this.#leastBusy(able)
      const found = source.hasRoom(run) ? this.#pick(source) : undefined
      if (found) expected += this.#ask(source, found, Math.min(run, limit - expected), now)
      else able.splice(able.indexOf(source), 1)
    }
  }

  /** Offered blocks are the swarm's only new ones, so they do not wait for room in the window. */
  #takeOffers(source: Source, room: number, now: number): number {
    const stale = source.offered.minus(this.#open)
    source.offered.deleteAll(stale)
    source.untold?.addAll(stale)
    if (!stale.isEmpty) this.#tell(source)
    let taken = 0
    for (const offer of source.trusted ? source.offered : []) {
      if (taken < room) taken += this.#ask(source, offer, Math.min(offer[1] - offer[0], this.#deps.allowance()), now)
    }
    source.offered.deleteAll(source.asked)
    return taken
  }

  #leastBusy(sources: Source[]): Source {
    let best = sources[0]!
    let bestScore = Infinity
    for (const source of sources) {
      const score = source.load + this.#deps.random()
      if (score < bestScore) [best, bestScore] = [source, score]
    }
    return best
  }

  #pick(source: Source): Range | undefined {
    const { has, reserve, foreign, asked } = source
    const urgent = this.#urgent.isEmpty ? this.#urgent : this.#urgent.intersect(this.#open)
    const found =
      urgent.firstShared(has) ??
      urgent.firstShared(reserve) ??
      this.#anywhere.firstShared(reserve) ??
      (foreign
        ? (this.#anywhere.firstShared(has) ?? this.#imports.firstShared(has))
        : source.newest(this.#open, this.#overdue.frontier - REACH * this.#pace.window))
    return found && !asked.has(found[0]) ? found : undefined
  }

  #ask(source: Source, [start, available]: Range, most: number, now: number): number {
    const end = Math.min(available, start + most, source.asked.next(start))
    if (end <= start) return 0
    source.ask(start, end, this.#pace, now)
    this.#close(start, end)
    this.#deps.send(source.id, { type: 'request', blocks: RangeSet.of(start, end) })
    return end - start
  }

  #close(start: number, end: number): void {
    this.#open.delete(start, end)
    if (!this.#imports.isEmpty) this.#imports.delete(start, end)
    if (!this.#anywhere.isEmpty) this.#anywhere.delete(start, end)
  }

  #tell(source: Source): void {
    if (!source.untold || source.untold.isEmpty) return
    this.#deps.send(source.id, { type: 'got', blocks: source.untold })
    source.untold = new RangeSet()
  }

  #load(): number {
    let load = 0
    for (const source of this.sources.values()) if (source.trusted) load += source.load
    return load
  }
}
