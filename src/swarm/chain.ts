import type { Parts } from './download.ts'
import type { Rates } from './lag.ts'
import { isClearlySlower, Limit } from './limit.ts'
import { type News, type Position, TICK_MS } from './messages.ts'
import { Predecessor } from './predecessor.ts'
import { rankOf } from './rank.ts'
import type { Source } from './source.ts'
import { Trial } from './trial.ts'
import { Walk } from './walk.ts'

/** A peer may have to be dialled first. */
const ANSWER_MS = 1500
/** How long an old predecessor may send nothing of what it still owes. */
const OWED_MS = 2000
/** The pause after a walk that found nobody. It doubles until one succeeds. */
const PAUSE = { firstMs: 200, mostMs: 10_000 }
/** Nodes that keep putting each other out must not do so at the speed of the network. */
const MAX_WALKS_A_SECOND = 8
/** How many nodes in a row may fail without the next losing its way. */
const UPSTREAM = 3
/** One node in so many makes itself known up the chain, so that no walk to the tail is long. */
const LANDMARK_EVERY = 6

/** A node's place in a chain: finds a predecessor, and another when that fails or is slow. */
export class Chain {
  readonly #limit = new Limit()
  readonly #parts: Parts
  #predecessor?: Predecessor
  #trial?: Trial
  #walk?: Walk
  #asking?: Source
  #askedAt = 0
  #landmark?: string
  #pauseMs = PAUSE.firstMs
  #pausedUntil = -Infinity
  #walkedAt: number[] = []

  constructor(parts: Parts) {
    const { self } = parts.deps
    this.#parts = parts
    if (rankOf(self) % LANDMARK_EVERY === 0) this.#landmark = self
  }

  /** Whether it has a predecessor, or may be about to. */
  get isHopeful(): boolean {
    return Boolean(this.#walk ?? this.#predecessor)
  }

  /** Most often a node that lags is the slow one, so it takes the blame during its trial, and those behind need not wait. */
  limit(now: number): number | undefined {
    return this.#trial?.rates.own ?? this.#limit.at(now)
  }

  blame(rate: number, now: number): void {
    this.#limit.impose(rate, now)
  }

  position(now: number): Position {
    const { deps, sources } = this.#parts
    const limit = this.#predecessor?.isSteppedAside(now) ? 0 : this.limit(now)
    if (!this.#predecessor || this.#walk) return { peers: [], head: deps.self, limit }
    const { source, position } = this.#predecessor
    const peers = [source.id, ...position.peers].slice(0, UPSTREAM)
    return { peers, head: position.head, limit, helped: sources.helpers.length > 0 }
  }

  /** When the next tick is due. */
  tickMs(now: number): number {
    return this.#predecessor && this.#parts.sources.size === 1 ? this.#predecessor.tickMs(now) : TICK_MS
  }

  heard(source: Source, news: News, now: number): void {
    if (source === this.#asking) this.#answered(source, news, now)
    const predecessor = this.#predecessor
    if (source !== predecessor?.source) return
    const rates = predecessor.heard(news, now)
    if (rates && !this.#walk && this.limit(now) === undefined) this.#lagged(predecessor, rates, now)
    if (news.type === 'busy') {
      this.#leave()
      this.#setOut(now)
    } else if (predecessor.position.head === this.#parts.deps.self) {
      // This node's own word has come round to it, so the chain has closed into a ring.
      this.#leave()
      this.#parts.sources.close(source, now)
      if (!this.#walk) this.#pause(now)
    }
  }

  arrived(source: Source | undefined, now: number): void {
    this.#judge(source, now)
  }

  /** Tells the nodes before this one of a node after it. */
  passUp(landmark: string): void {
    if (landmark === this.#landmark) return
    this.#landmark = landmark
    this.#tellLandmark()
  }

  tick(now: number): void {
    this.#judge(undefined, now)
    this.#predecessor?.tick(now)
  }

  /** Acts on whatever has changed. */
  review(now: number): void {
    const { sources, meter } = this.#parts
    const asking = this.#asking
    if (asking && (!sources.has(asking) || asking.silentMs > ANSWER_MS + meter.stallMs))
      this.#stopAsking(now)?.failed('silent')
    if (this.#predecessor) this.#check(this.#predecessor, now)
    else this.#setOut(now)
    while (this.#walk && !this.#asking) this.#askNext(this.#walk, now)
    if (this.#predecessor) this.#predecessor.source.isBeingReplaced = this.#walk !== undefined
    for (const source of sources) if (this.#isSpent(source)) sources.close(source, now)
  }

  #check(predecessor: Predecessor, now: number): void {
    const { source, position, isUseless, hasFailed } = predecessor
    const isSlow = predecessor.mayBeOvertaken() && isClearlySlower(position.limit, this.limit(now))
    if (isUseless) this.#leave()
    if (isUseless || isSlow || hasFailed || source.suspect) this.#setOut(now)?.overtake(source.id, position.peers)
  }

  /** Returns the walk, if this starts one. */
  #setOut(now: number): Walk | undefined {
    const { deps, options } = this.#parts
    if (this.#walk || now < this.#pausedUntil) return undefined
    this.#walkedAt = [...this.#walkedAt.filter((at) => now - at < 1000), now]
    if (this.#walkedAt.length >= MAX_WALKS_A_SECOND) this.#pausedUntil = now + 1000
    return (this.#walk = new Walk(options.publisher, deps.peers(), (peer) => deps.isForeign(peer)))
  }

  #askNext(walk: Walk, now: number): void {
    const { sources, demands } = this.#parts
    const next = walk.next()
    if (!next) return this.#pause(now)
    const { peer, ...terms } = next
    if (sources.isBanned(peer) || sources.get(peer)?.suspect) return walk.failed('useless')
    this.#askedAt = now
    this.#asking = sources.open(peer, { type: 'join', blocks: demands.need, limit: this.limit(now), ...terms }, now)
  }

  #answered(source: Source, news: News, now: number): void {
    if (news.type === 'busy') this.#stopAsking(now)?.referred(news.peers)
    if (news.type === 'useless') this.#stopAsking(now)?.failed('useless')
    if (news.type !== 'promise') return
    this.#leave()
    this.#predecessor = new Predecessor(this.#parts, source, news, now - this.#askedAt, now)
    this.#walk = this.#asking = undefined
    this.#pauseMs = PAUSE.firstMs
    this.#tellLandmark()
  }

  #tellLandmark(): void {
    const source = this.#predecessor?.source
    if (this.#landmark !== undefined && source && !source.foreign)
      this.#parts.sources.tell(source, { type: 'landmark', peers: [this.#landmark] })
  }

  #stopAsking(now: number): Walk | undefined {
    if (this.#asking?.role === 'joining') this.#parts.sources.close(this.#asking, now)
    this.#asking = undefined
    return this.#walk
  }

  #pause(now: number): void {
    this.#walk = undefined
    this.#pausedUntil = now + this.#pauseMs * (0.5 + this.#parts.deps.random())
    this.#pauseMs = Math.min(PAUSE.mostMs, 2 * this.#pauseMs)
  }

  #leave(): void {
    this.#predecessor?.leave()
    this.#predecessor = undefined
  }

  #lagged({ source: accused, position, backlog }: Predecessor, rates: Rates, now: number): void {
    const { sources } = this.#parts
    const second = position.peers[0]!
    if (sources.helpers.length > 0 || sources.isBanned(second)) this.blame(rates.own, now)
    else this.#trial = new Trial(this.#parts, { accused, second, backlog, rates }, now)
  }

  #judge(from: Source | undefined, now: number): void {
    const trial = this.#trial
    const slowSide = trial?.verdict(from, now)
    if (!trial || !slowSide) return
    this.#trial = undefined
    if (slowSide === 'downlink') this.blame(trial.rates.own, now)
    if (slowSide === 'uplink') this.#parts.sources.tell(trial.accused, { type: 'slow', limit: trial.rates.own })
  }

  /** Whether a source has nothing left to do that the predecessor could not. */
  #isSpent(source: Source): boolean {
    const { demands, meter } = this.#parts
    const { need } = demands
    const predecessor = this.#predecessor?.source
    if (source === this.#asking || source === this.#trial?.accused) return false
    if (source.role === 'joining') return true
    if (source.isHelper) return source.answered && !source.supplies(need)
    // What it still owes is asked again only if the link would otherwise idle, since much of that is on its way.
    const isOutrun = predecessor?.load === 0 && meter.isSlack
    if (source.role === 'leaving') return source.load === 0 || source.starvedMs > OWED_MS || isOutrun
    if (source.role !== 'neighbour' || !source.answered || source.load > 0 || !predecessor?.dependable) return false
    return !source.supplies(need.minus(predecessor.promised))
  }
}
