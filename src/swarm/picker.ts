import { type Range, RangeSet } from '../base/range-set.ts'
import type { Demands } from './demands.ts'
import type { DownloadDeps } from './download.ts'
import { Overdue } from './overdue.ts'
import { RequestWindow } from './request-window.ts'
import { IN_SOCKETS, type Source } from './source.ts'
import { lowest, type Sources } from './sources.ts'
import type { SwarmDeps } from './swarm.ts'
import { shareToImport } from './zones.ts'

/** A predecessor's request window: so many seconds at the present rate, within these limits. */
const LONG_WINDOW = { seconds: 3, least: 512, most: 16_384 }
/** A slow node is moved about, and leaves a socket full of blocks behind at each place. */
const SLOW_WINDOW = { ...LONG_WINDOW, seconds: 1, least: 16 }
/** How many windows the newest block may get ahead of the oldest that is missing. */
const REACH = 20
/** By what share a node that has fallen behind its neighbours may widen its window. */
const CATCH_UP = 0.75
/** Once a source has sent a bad block, any other must send a good one before it is asked for more than this. */
const PROBATION = 2
const MIN_LATE_MS = 200
const MIN_PATIENCE_MS = 750

/** Whom to ask for what: the predecessor for all that it has promised, in order, and neighbours for the rest. */
export class Picker {
  readonly #deps: SwarmDeps & DownloadDeps
  readonly #sources: Sources
  readonly #demands: Demands
  readonly #window = new RequestWindow(4)
  readonly #overdue: Overdue
  #longWindow = LONG_WINDOW.least
  /** Needed, and neither promised by a dependable source nor on its way from one. */
  #open = new RangeSet()
  /** Parts of `#open`: what may come from other zones, and what may come from anywhere. */
  #imports = new RangeSet()
  #anywhere = new RangeSet()
  #isWary = false
  /** With helpers, the predecessor is asked for no more at a time than they are. */
  #isHelped = false
  /** How many blocks a typical neighbour is ahead. */
  #behind = 0

  constructor(deps: SwarmDeps & DownloadDeps, sources: Sources, demands: Demands, now: number) {
    this.#deps = deps
    this.#sources = sources
    this.#demands = demands
    this.#overdue = new Overdue(now)
  }

  /** How long a block may take to come round through a mesh. */
  get patience(): number {
    return Math.max(MIN_PATIENCE_MS, 10 * this.#window.latency)
  }

  arrived(source: Source, blocks: RangeSet, now: number): void {
    source.deliver(blocks, this.#window, now)
    if (source.superSeeds) this.#report(source)
    this.#overdue.arrived(blocks.end, now)
  }

  /** A bad block makes all that follows it on the wire worthless. */
  rejected(source: Source): void {
    this.#isWary = true
    this.#sources.cancel(source, source.asked)
  }

  /** Asks a source that has not said what it has. */
  guess(source: Source, blocks: RangeSet, now: number): void {
    this.#request(source, blocks, Infinity, now)
  }

  /** These need not be asked for. */
  close(blocks: RangeSet): void {
    for (const set of [this.#open, this.#imports, this.#anywhere]) if (!set.isEmpty) set.deleteAll(blocks)
  }

  tick({ blocksPerSecond, isSlow }: { blocksPerSecond: number; isSlow: boolean }, now: number): void {
    const { need } = this.#demands
    const { seconds, least, most } = isSlow ? SLOW_WINDOW : LONG_WINDOW
    this.#window.expect(need.size)
    this.#longWindow = Math.min(most, Math.max(least, Math.round(seconds * blocksPerSecond)))
    const lateAfter = Math.max(MIN_LATE_MS, 4 * this.#window.latency)
    for (const source of this.#sources) {
      source.has = source.has.intersect(need)
      source.reserve = source.reserve.intersect(need)
      // A slow node's own link is what makes its sources late, and asking twice would only fill that further.
      if (now - source.waitingSince > lateAfter && (!isSlow || source.starvedMs > lateAfter)) source.late = true
    }
    const leads = [...this.#sources].filter(({ fetching }) => fetching).map(({ has }) => has.size)
    this.#behind = leads.sort((a, b) => a - b)[leads.length >> 1] ?? 0
  }

  /** Starts afresh from what is needed and who can supply it. */
  replan(now: number): void {
    const sources = [...this.#sources]
    const zoned = sources.some(({ foreign }) => foreign)
    const alone = sources.every(({ answered, fetching }) => answered && !fetching)
    const wasHelped = this.#isHelped
    this.#isHelped = this.#sources.helpers.length > 0
    if (this.#isHelped && !wasHelped) for (const source of sources) this.#shorten(source, now)
    this.#open = this.#sources.without(this.#demands.need, ({ asked, promised }) =>
      this.#isHelped ? [asked] : [asked, promised],
    )
    const overdue = this.#overdue.blocks({ patience: this.patience, idle: this.#load() === 0, zoned, now })
    this.#anywhere = this.#sources.without(alone ? this.#open : overdue.intersect(this.#open), ({ has, foreign }) =>
      foreign ? [] : [has],
    )
    this.#imports = zoned ? shareToImport(this.#deps.self, sources, this.#absentFromZone()) : new RangeSet()
    this.fill(now)
  }

  /** Makes what requests there is room for. After news from one source, the others have no more to give than before. */
  fill(now: number, sources: Iterable<Source> = this.#sources): void {
    const neighbours: Source[] = []
    for (const source of sources) {
      if (this.#isAskedAround(source)) {
        if (source.dependable) neighbours.push(source)
      } else if (source.role === 'predecessor' && !source.suspect && !source.isBeingReplaced) this.#follow(source, now)
    }
    for (const source of neighbours) if (!source.offered.isEmpty) this.#takeOffers(source, now)
    if (neighbours.length > 0) this.#askAround(neighbours, now)
  }

  #isAskedAround({ role }: Source): boolean {
    return role === 'neighbour' || (role === 'predecessor' && this.#isHelped)
  }

  #shorten(source: Source, now: number): void {
    if (source.role !== 'predecessor') return
    this.#sources.cancel(source, source.asked.minus(lowest(source.asked, IN_SOCKETS)))
    if (source.load > 0) source.time(source.asked.clone(), this.#window, now)
  }

  #follow(source: Source, now: number): void {
    const { need, urgent } = this.#demands
    const newlyUrgent = urgent.intersect(source.promised).deleteAll(source.urged)
    if (!newlyUrgent.isEmpty) {
      this.#sources.cancel(source, newlyUrgent)
      source.urged.addAll(this.#request(source, newlyUrgent, Infinity, now))
    }
    // Topping up half at a time keeps the requests few.
    let room = this.#longWindow
    for (const other of this.#sources) if (other === source || other.role === 'leaving') room -= other.load
    if (room < this.#longWindow / 2) return
    const wanted = this.#sources.without(need, ({ asked }) => [asked])
    this.#request(source, wanted.intersect(source.promised), room, now)
  }

  /** Offered blocks are the swarm's only new ones, so they do not wait for room in the overall window. */
  #takeOffers(source: Source, now: number): void {
    const { foreign, offered } = source
    const wanted = offered.intersect(foreign ? this.#absentFromZone() : this.#open)
    const isDeclined = wanted.size < offered.size
    source.offered = wanted.deleteAll(this.#request(source, wanted, Infinity, now))
    if (isDeclined) this.#report(source)
  }

  /** Tells a super-seeder what it could still usefully send. */
  #report(source: Source): void {
    const open = source.foreign ? this.#absentFromZone() : this.#open
    this.#deps.tell(source.id, { type: 'need', blocks: open.clone().addAll(source.asked) })
  }

  #absentFromZone(): RangeSet {
    return this.#sources.without(this.#open, ({ has, reserve, foreign }) => (foreign ? [] : [has, reserve]))
  }

  #askAround(neighbours: Source[], now: number): void {
    const { run, size } = this.#window
    // With equal links, time that a downlink spends idle is never made up, so those who are behind get more of the queues.
    let room = size + Math.min(CATCH_UP * size, this.#behind / 2) - this.#load()
    // Helpers are slow one by one, or they would not be needed, so all must be kept busy.
    if (this.#isHelped) room = Infinity
    while (room >= run && neighbours.length > 0) {
      const source = this.#leastBusy(neighbours)
      const picked = this.#hasRoom(source) ? this.#pick(source) : undefined
      const count = picked ? this.#request(source, RangeSet.of(...picked), run, now).size : 0
      if (count === 0) neighbours.splice(neighbours.indexOf(source), 1)
      room -= count
    }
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
    const usual = source.foreign ? this.#importable(source) : this.#newest(source)
    return this.#awaited(source) ?? this.#anywhere.firstShared(source.reserve) ?? usual
  }

  /** What a reader waits for is taken from whoever has it. */
  #awaited({ has, reserve }: Source): Range | undefined {
    if (this.#demands.urgent.isEmpty) return undefined
    const urgent = this.#demands.urgent.intersect(this.#open)
    return urgent.firstShared(has) ?? urgent.firstShared(reserve)
  }

  #importable({ has }: Source): Range | undefined {
    return this.#anywhere.firstShared(has) ?? this.#imports.firstShared(has)
  }

  /**
   * New blocks are the ones that neighbours lack: a node that took the oldest first would have nothing to give once it
   * fell behind. But output is written in order, so a run that has been left far behind goes first.
   */
  #newest({ has, fetching }: Source): Range | undefined {
    let newest = this.#open.firstShared(has)
    if (!newest || !fetching || newest[0] < this.#overdue.frontier - REACH * this.#window.size) return newest
    for (let run: Range | undefined = newest; run; run = this.#open.firstShared(has, run[1])) newest = run
    return newest
  }

  /** Asks for at most `count` of these, as the download cap allows, and returns which. */
  #request(source: Source, wanted: RangeSet, count: number, now: number): RangeSet {
    const trust = this.#isWary && source.delivered === 0 ? PROBATION - source.load : Infinity
    const blocks = lowest(wanted.minus(source.asked), Math.floor(Math.min(count, trust, this.#deps.allowance())))
    if (blocks.isEmpty) return blocks
    source.ask(blocks)
    if (this.#isAskedAround(source)) source.time(blocks, this.#window, now)
    this.close(blocks)
    this.#deps.request(source.id, blocks, this.#demands.urgent.has(blocks.next()))
    return blocks
  }

  #hasRoom(source: Source): boolean {
    return source.load < Math.max(2 * this.#window.run, source.window.size)
  }

  #load(): number {
    let load = 0
    for (const source of this.#sources) if (source.role === 'neighbour' && source.dependable) load += source.load
    return load
  }
}
