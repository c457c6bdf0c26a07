import type { RangeSet } from '../base/range-set.ts'
import { Bottleneck } from './bottleneck.ts'
import type { Demands } from './demands.ts'
import type { DownloadDeps } from './download.ts'
import { Limit } from './limit.ts'
import type { News, Position } from './messages.ts'
import type { Picker } from './picker.ts'
import { rankOf } from './rank.ts'
import type { Source } from './source.ts'
import { lowest, type Sources } from './sources.ts'
import type { SwarmDeps } from './swarm.ts'
import { Walk } from './walk.ts'

/** A predecessor that sends nothing is pinged, and then has a little longer than a hiccup to answer. */
const PING_MS = 250
const SILENT_MS = 550
/** A peer may have to be dialled first. */
const ANSWER_MS = 1500
/** A lane takes a few round trips to open. */
const LANE_MS = 1000
/** After so long without a block, a node asks around as well. */
const STARVED_MS = 2000
/** The same, if the trouble is further up a chain that has a holder. The node next to it will mend that. */
const HELD_UP_MS = 10_000
/** For each tick: halves in about three seconds. */
const STALL_DECAY = 0.98
/** The pause after a walk that found nobody. It doubles until one succeeds. */
const PAUSE = { firstMs: 200, mostMs: 10_000 }
/** Nodes that keep putting each other out must not do so at the speed of the network. */
const MAX_WALKS_A_SECOND = 8
/** How many nodes in a row may fail without the next losing its way. */
const UPSTREAM = 3
/** In blocks, and a little more. */
const IN_SOCKETS = 40
/** One node in so many makes itself known up the chain, so that no walk to the tail is long. */
const LANDMARK_EVERY = 6

interface Predecessor {
  source: Source
  position: Position
  bottleneck: Bottleneck
  /** How many blocks it had sent in earlier roles. */
  deliveredBefore: number
  pinged: boolean
  /** The other source of the latest trial. */
  second?: Source
}

/** A node's place in a chain: finds a predecessor, and another when that fails or is slow. */
export class Chain {
  readonly limit = new Limit()
  readonly #deps: SwarmDeps & DownloadDeps
  readonly #sources: Sources
  readonly #demands: Demands
  readonly #picker: Picker
  readonly #publisher: string
  #predecessor?: Predecessor
  #walk?: Walk
  #asking?: Source
  #askedAt = 0
  /** How long the predecessor took to answer. */
  #answerMs = 0
  #blocksPerSecond = 0
  #landmark?: string
  #pauseMs = PAUSE.firstMs
  #pausedUntil = -Infinity
  #walkedAt: number[] = []
  /** The longest that this process has stood still lately. On a crowded machine others do too, so they get that much longer. */
  #stallMs = 0

  constructor(
    deps: SwarmDeps & DownloadDeps,
    { sources, demands, picker }: { sources: Sources; demands: Demands; picker: Picker },
    publisher: string,
  ) {
    this.#deps = deps
    this.#sources = sources
    this.#demands = demands
    this.#picker = picker
    this.#publisher = publisher
    if (rankOf(deps.self) % LANDMARK_EVERY === 0) this.#landmark = deps.self
  }

  /** Whether it has a predecessor, or may be about to. */
  get isHopeful(): boolean {
    return Boolean(this.#walk ?? this.#predecessor)
  }

  position(now: number): Position {
    const limit = this.limit.at(now)
    if (!this.#predecessor || this.#walk) return { peers: [], head: this.#deps.self, limit }
    const { source, position } = this.#predecessor
    return { peers: [source.id, ...position.peers].slice(0, UPSTREAM), head: position.head, limit }
  }

  heard(source: Source, news: News, now: number): void {
    if (source === this.#asking) this.#answered(source, news, now)
    const predecessor = this.#predecessor
    if (source !== predecessor?.source) return
    predecessor.pinged = false
    if (news.type === 'promise') this.#moved(predecessor, news, now)
    if (news.type === 'have') this.#measure(predecessor, news.blocks, now)
    if (news.type !== 'busy') return
    this.#leave(source)
    this.#setOut(now)?.fallBackOn(news.peers)
  }

  arrived(source: Source, now: number): void {
    const predecessor = this.#predecessor
    if (source === predecessor?.second) predecessor.bottleneck.secondSourceBegan(this.#demands.delivered, now)
  }

  /** Tells the nodes before this one of a node after it. */
  passUp(landmark: string | undefined): void {
    const source = this.#predecessor?.source
    this.#landmark = landmark
    if (landmark !== undefined && source && !source.foreign)
      this.#sources.tell(source, { type: 'landmark', peers: [landmark] })
  }

  tick({ lateMs, blocksPerSecond }: { lateMs: number; blocksPerSecond: number }, now: number): void {
    this.#blocksPerSecond = blocksPerSecond
    this.#stallMs = Math.max(lateMs, STALL_DECAY * this.#stallMs)
    const predecessor = this.#predecessor
    if (!predecessor) return
    const { source, bottleneck } = predecessor
    const isQuiet = source.silentMs >= PING_MS
    if (isQuiet && !predecessor.pinged) this.#sources.tell(source, { type: 'ping' })
    predecessor.pinged = isQuiet
    const verdict = bottleneck.verdict(this.#demands.delivered, now)
    if (verdict?.side === 'downlink') this.limit.impose(verdict.rate, now)
    if (verdict?.side === 'uplink') this.#sources.tell(source, { type: 'slow', limit: verdict.rate })
  }

  /** Acts on whatever has changed. */
  review(now: number): void {
    if (this.#asking && this.#hasFailed(this.#asking, ANSWER_MS)) this.#stopAsking(now)?.failed('silent')
    if (this.#predecessor) this.#check(this.#predecessor, now)
    else this.#setOut(now)
    while (this.#walk && !this.#asking) this.#askNext(this.#walk, now)
    if (this.#predecessor) this.#predecessor.source.isBeingReplaced = this.#walk !== undefined
    for (const source of this.#sources) if (this.#isSpent(source)) this.#sources.close(source, now)
  }

  #check({ source, position, bottleneck }: Predecessor, now: number): void {
    const isHeldUp = position.head === undefined && !source.asked.firstShared(source.has)
    source.late = source.starvedMs > (isHeldUp ? HELD_UP_MS : STARVED_MS)
    const isUseless = !this.#sources.has(source) || !source.promised.firstShared(this.#demands.need)
    // A head that steps aside must not give way to a node that may be slow itself.
    const mayOvertake = position.peers.length > 0 && !(position.limit === 0 && bottleneck.isSuspected)
    const isSlow = mayOvertake && this.limit.exceeds(position.limit, now)
    if (isUseless) this.#leave(source)
    if (isUseless || isSlow || source.suspect || this.#hasFailed(source, SILENT_MS))
      this.#setOut(now)?.overtake(source.id, position.peers)
  }

  /** Returns the walk, if this starts one. */
  #setOut(now: number): Walk | undefined {
    if (this.#walk || now < this.#pausedUntil) return undefined
    this.#walkedAt = [...this.#walkedAt.filter((at) => now - at < 1000), now]
    if (this.#walkedAt.length >= MAX_WALKS_A_SECOND) this.#pausedUntil = now + 1000
    return (this.#walk = new Walk(this.#publisher, this.#deps.peers(), (peer) => this.#deps.isForeign(peer)))
  }

  #askNext(walk: Walk, now: number): void {
    const next = walk.next()
    if (!next) return this.#pause(now)
    const { peer, ...terms } = next
    if (this.#sources.isBanned(peer) || this.#sources.get(peer)?.suspect) return walk.failed('useless')
    this.#askedAt = now
    const [blocks, limit] = [this.#demands.need, this.limit.at(now)]
    this.#asking = this.#sources.open(peer, { type: 'join', blocks, limit, ...terms }, now)
  }

  #answered(source: Source, news: News, now: number): void {
    if (news.type === 'busy') this.#stopAsking(now)?.referred(news.peers)
    if (news.type === 'useless') this.#stopAsking(now)?.failed('useless')
    if (news.type !== 'promise') return
    this.#answerMs = now - this.#askedAt
    if (this.#predecessor) this.#leave(this.#predecessor.source)
    source.role = 'predecessor'
    source.promised = news.blocks.clone()
    const bottleneck = new Bottleneck()
    this.#predecessor = { source, position: news, bottleneck, deliveredBefore: source.delivered, pinged: false }
    this.#walk = this.#asking = undefined
    this.#pauseMs = PAUSE.firstMs
    this.passUp(this.#landmark)
  }

  #stopAsking(now: number): Walk | undefined {
    if (this.#asking?.role === 'joining') this.#sources.close(this.#asking, now)
    this.#asking = undefined
    return this.#walk
  }

  #pause(now: number): void {
    this.#walk = undefined
    this.#pausedUntil = now + this.#pauseMs * (0.5 + this.#deps.random())
    this.#pauseMs = Math.min(PAUSE.mostMs, 2 * this.#pauseMs)
  }

  #moved(predecessor: Predecessor, position: Position, now: number): void {
    predecessor.position = position
    if (position.head !== this.#deps.self) return
    // This node's own word has come round to it, so the chain has closed into a ring.
    this.#leave(predecessor.source)
    this.#sources.close(predecessor.source, now)
    if (!this.#walk) this.#pause(now)
  }

  #measure(predecessor: Predecessor, news: RangeSet, now: number): void {
    const { source, position, bottleneck } = predecessor
    const { need, delivered } = this.#demands
    const backlog = this.#sources.without(source.has.intersect(need), (other) =>
      other === source ? [] : [other.asked],
    )
    // It is getting on, only it has yet to catch up with this node.
    if (backlog.isEmpty && !news.isEmpty) source.starvedMs = 0
    const isOpening = source.delivered === 0 && now - source.addedAt < LANE_MS
    if (isOpening || this.#walk || this.limit.at(now) !== undefined) return
    const count = bottleneck.measure({ backlog: backlog.size, delivered }, this.#stallMs, now)
    const [before] = position.peers
    if (count === undefined || before === undefined || this.#sources.isBanned(before)) return
    // The last of the backlog are the least likely to be on their way.
    const blocks = backlog.minus(lowest(backlog, backlog.size - count))
    const second = this.#sources.open(before, { type: 'subscribe', blocks, starved: true }, now)
    second.role = 'leaving'
    predecessor.second = second
    this.#sources.cancel(source, blocks)
    this.#picker.guess(second, blocks, now)
  }

  /** What an old predecessor still sends: all that is on its way, and more for as long as a new lane takes to open. */
  get #handover(): number {
    return IN_SOCKETS + Math.round((2 * this.#answerMs * this.#blocksPerSecond) / 1000)
  }

  #leave(source: Source): void {
    // One that is overtaken before it has sent anything may be far behind.
    const isSending = source.delivered > this.#predecessor!.deliveredBefore || !source.isBeingReplaced
    const isWorking = isSending && source.dependable && !this.#hasFailed(source, SILENT_MS)
    this.#sources.cancel(source, source.asked.minus(lowest(source.asked, isWorking ? this.#handover : 0)))
    this.#sources.tell(source, { type: 'leave' })
    source.role = 'leaving'
    for (const set of [source.promised, source.has]) set.delete(0, Infinity)
    this.#predecessor = undefined
  }

  /** Whether a source has nothing left to do that the predecessor could not. */
  #isSpent(source: Source): boolean {
    const predecessor = this.#predecessor?.source
    // One that has sent a bad block stays until it owns up or is expelled.
    if (source.suspect || source === this.#asking) return false
    if (source.role === 'leaving') return source.load === 0 || source.starvedMs > STARVED_MS || this.#outruns(source)
    if (source.role !== 'neighbour' || !source.answered || source.load > 0 || !predecessor?.dependable) return false
    return !source.supplies(this.#demands.need.minus(predecessor.promised))
  }

  /** Whether the predecessor could long since have sent what the one before it still owes. */
  #outruns(leaving: Source): boolean {
    if (!this.#predecessor) return false
    const { source, second, deliveredBefore } = this.#predecessor
    const delivered = source.delivered - deliveredBefore
    if (leaving === second) return source.load === 0
    return delivered > 2 * this.#handover || (delivered > 0 && source.load === 0)
  }

  #hasFailed(source: Source, silentMs: number): boolean {
    return !this.#sources.has(source) || source.silentMs > silentMs + this.#stallMs
  }
}
