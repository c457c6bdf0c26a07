import { RangeSet } from '../base/range-set.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import { Chain } from './chain.ts'
import { type Demand, Demands, type FailureReason } from './demands.ts'
import { type Message, type News, type Position, TICK_MS } from './messages.ts'
import { PeerSet } from './peer-set.ts'
import { Picker } from './picker.ts'
import { fitsChain, TINY } from './shape.ts'
import { peerOf, type SourceId, sourceIdOf } from './source-id.ts'
import type { Source } from './source.ts'
import { Sources } from './sources.ts'
import type { SwarmDeps } from './swarm.ts'
import type { Upload } from './upload.ts'

export interface DownloadDeps {
  /** The peers that are connected now. */
  peers(): string[]
  /** How many things must be set up before a peer can be subscribed to: 0, a link, or a connection too. */
  distanceTo(peer: string): number
  /** How many more blocks the download cap allows now. */
  allowance(): number
  /** Whether this node's disk is what holds blocks up. */
  diskIsBehind(): boolean
  /** The bytes in these blocks. */
  sizeOf(blocks: RangeSet): number

  /** Opens a subscription, connecting first if need be. What is told or requested meanwhile follows in order. */
  subscribe(source: SourceId): void
  /** Ends a subscription and its requests. No event follows. */
  unsubscribe(source: SourceId): void
  /** The same, for a source that sent wrong bytes and did not own up. */
  expel(source: SourceId): void
  tell(source: SourceId, message: Message): void
  request(source: SourceId, blocks: RangeSet, urgent: boolean): void
  cancel(source: SourceId, blocks: RangeSet): void
  /** Looks for holders of `unavailable()` for as long as `starving`, unless a search is under way. */
  search(): void
  /** If nothing has come down this peer's lane for so long, uses the stream. */
  leaveSilentLane(peer: string, silentMs: number): void
  /** The last demand is gone, and every subscription has been ended. */
  end(): void
}

export interface DownloadOptions {
  publisher: string
  stallTimeoutMs: number
}

/** With nobody holding what is missing, a fetch that never got going fails this soon. */
const HOPELESS_MS = 1500
/** A lane that a firewall has forgotten gives no error, only silence. */
const SILENT_LANE_MS = 5000
const ACTIVE_MS = 2000
/** How long a source has to own up to a bad block. */
const CONFESSION_MS = 3000
/** The least time without a block before a search. */
const SEARCH_MS = 400
/** The rate is an average over about this long. */
const RATE_MS = 500
/** With less than this left, finding a faster node gains nothing. */
const NEARLY_DONE_S = 2

/** Fetches what its readers together want of one subject. */
export class Download {
  bytesPerSecond = 0
  ended = false
  readonly #deps: SwarmDeps & DownloadDeps
  readonly #upload: Upload
  readonly #options: DownloadOptions
  readonly #demands = new Demands()
  readonly #sources: Sources
  readonly #picker: Picker
  /** From the first demand on, it has one of these two. */
  #chain?: Chain
  #peerSet?: PeerSet
  /** The blocks of each source that is one piece. */
  readonly #pieces = new Map<SourceId, RangeSet>()
  readonly #fedAt = new Map<string, number>()
  /** Blocks that have arrived wrong, and not yet right. */
  readonly #damaged = new RangeSet()
  /** From 0 to 1. Those who wait for the same blocks must not all go searching at once. */
  readonly #calm: number
  #toldMesh = false
  #searched = false
  #obstacle?: string
  #bytes = 0
  #bytesAtTick = 0
  #tickedAt: number
  #quietMs = 0

  constructor(deps: SwarmDeps & DownloadDeps, upload: Upload, options: DownloadOptions, now: number) {
    this.#deps = deps
    this.#upload = upload
    this.#options = options
    this.#sources = new Sources(deps)
    this.#picker = new Picker(deps, this.#sources, this.#demands, now)
    this.#calm = Math.sqrt(deps.random())
    this.#tickedAt = now
  }

  /** How many peers have sent something lately. */
  get activeSources(): number {
    return [...this.#fedAt.values()].filter((at) => this.#tickedAt - at < ACTIVE_MS).length
  }

  /** Whether a search should go on. */
  get starving(): boolean {
    return this.#quietMs > TICK_MS && !this.unavailable().isEmpty
  }

  /** The needed blocks that no dependable source can supply. */
  unavailable(): RangeSet {
    return this.#sources.without(this.need, ({ supply }) => supply)
  }

  // Events from readers.

  demand(demand: Demand, now: number): void {
    this.#demands.add(demand, this.#deps.held(), now)
    if (this.#demands.isEmpty) return this.#end(now)
    const isFirst = !this.#chain && !this.#peerSet
    if (!this.#chain && this.#mayChain(this.need.size)) this.#joinChain()
    else if (isFirst) this.#joinMesh(now)
    if (!isFirst) return this.#needChanged(now)
    // Asking before the answer has come saves a tiny fetch a round trip.
    const [first] = this.#sources
    if (this.need.size <= TINY && first) this.#picker.guess(first, this.need, now)
    this.#upload.announceToAll(now)
    this.#review(now)
  }

  /** Its reader has left. */
  release(demand: Demand, now: number): void {
    this.#demands.remove(demand)
    this.#needChanged(now)
  }

  // Events from the mesh, and from a search.

  /** A peer has connected. */
  met(peer: string, _now: number): void {
    this.#peerSet?.meet(peer)
  }

  /** A holder has turned up. `piece` is given if it has that as part of another broadcast. */
  found(peer: string, piece: { index: number; blocks: RangeSet } | undefined, now: number): void {
    const id = sourceIdOf(peer, piece?.index)
    if (this.#sources.isBanned(id)) return
    if (piece) this.#pieces.set(id, piece.blocks.clone())
    if (this.#sources.get(id)) this.#deps.tell(id, { type: 'need', blocks: this.need })
    else this.#sources.open(id, { type: 'subscribe', blocks: this.need, starved: true }, now)
  }

  /** A node that should hold it cannot be reached. */
  blocked(obstacle: string): void {
    this.#obstacle = obstacle
  }

  /** The whole mesh was asked in vain. A holder that vanished midway may be restarting, and is waited for. */
  exhausted(now: number): void {
    if (this.#damaged.firstShared(this.need)) this.#fail('damaged', HOPELESS_MS, now)
    else if (this.#bytes === 0) this.#fail('no-holder', HOPELESS_MS, now)
  }

  // Events from sources.

  heard(id: SourceId, message: Message, now: number): void {
    const source = this.#sources.get(id)
    if (!source) return
    const isFirst = !source.answered
    source.answered = true
    source.silentMs = 0
    this.#learn(source, message as News, now)
    this.#chain?.heard(source, message as News, now)
    const isRoutine = !isFirst && !this.#chain && (message.type === 'have' || message.type === 'offer')
    if (isRoutine) this.#picker.fill(now, [source])
    else this.#review(now)
  }

  /** Requested blocks have been verified, and are held. */
  arrived(id: SourceId, blocks: RangeSet, now: number): void {
    const source = this.#sources.get(id)
    if (source) this.#picker.arrived(source, blocks, now)
    this.#bytes += this.#deps.sizeOf(blocks.intersect(this.need))
    this.#fedAt.set(peerOf(id), now)
    this.#upload.gained(blocks, now)
    this.gained(blocks, now)
    if (source) this.#chain?.arrived(source, now)
  }

  /** A requested block failed its hash, and is no longer expected from this source. */
  rejected(id: SourceId, block: number, now: number): void {
    const source = this.#sources.get(id)
    const blocks = RangeSet.of(block, block + 1)
    if (!source) return
    this.#damaged.add(block)
    source.retract(blocks)
    source.suspect ??= { block, since: now }
    this.#sources.cancel(source, source.asked)
    this.#deps.tell(id, { type: 'bad', blocks })
    this.#review(now)
  }

  /** A subscription has ended or could not be opened. A `faulty` source broke the protocol, and is not tried again. */
  closed(id: SourceId, { faulty, obstacle }: { faulty?: boolean; obstacle?: string }, now: number): void {
    this.#obstacle = obstacle ?? this.#obstacle
    this.#sources.closed(id, { faulty }, now)
    this.#review(now)
  }

  // What only `Swarm` and `Upload` use.

  get need(): RangeSet {
    return this.#demands.need
  }

  /** Whether the whole swarm is a mesh. A node that needs little asks around even beside a chain. */
  get inMesh(): boolean {
    return !this.#mayChain(this.need.size + this.#deps.held().size)
  }

  position(now: number): Position | undefined {
    return this.#chain?.position(now)
  }

  /** A peer has subscribed here. */
  greet(peer: string, now: number): void {
    this.#peerSet?.greet(peer, now)
  }

  /** The successor has found this node's uplink slow. */
  blame(rate: number, now: number): void {
    this.#chain?.limit.impose(rate, now)
    this.#upload.renewPromises(now)
  }

  passUp(landmark: string): void {
    this.#chain?.passUp(landmark)
  }

  /** A reader further down the chain is waiting for these. */
  urge(blocks: RangeSet, now: number): void {
    this.#demands.urgent.addAll(blocks.intersect(this.need))
    this.#picker.fill(now)
  }

  gained(blocks: RangeSet, now: number): void {
    this.#quietMs = 0
    this.#obstacle = undefined
    this.#damaged.deleteAll(blocks)
    this.#demands.gained(blocks)
    if (this.#demands.isEmpty) return this.#end(now)
    this.#picker.close(blocks)
    for (const source of this.#sources) if (source.load > 0) this.#sources.cancel(source, blocks)
    this.#picker.fill(now)
  }

  lost(now: number): void {
    this.#demands.recount(this.#deps.held())
    this.#needChanged(now)
  }

  tick(now: number): void {
    const elapsed = Math.max(1, now - this.#tickedAt)
    const rate = ((this.#bytes - this.#bytesAtTick) * 1000) / elapsed
    this.bytesPerSecond += Math.min(1, elapsed / RATE_MS) * (rate - this.bytesPerSecond)
    this.#bytesAtTick = this.#bytes
    this.#tickedAt = now
    // Time during which this process stood still is nobody else's fault.
    this.#wait(Math.min(elapsed, 2 * TICK_MS))
    for (const source of this.#sources) this.#check(source, now)
    this.#chain?.tick({ lateMs: elapsed - TICK_MS, blocksPerSecond: this.bytesPerSecond / BLOCK_SIZE }, now)
    this.#picker.tick(this.bytesPerSecond / BLOCK_SIZE, now)
    this.#peerSet?.fillUp(now)
    this.#review(now)
    this.#fail(this.#deps.diskIsBehind() ? 'disk' : 'stalled', this.#options.stallTimeoutMs, now)
  }

  /** Estimates of the cluster's size differ, so when it is close the holder's decides. */
  #mayChain(blocks: number): boolean {
    return !this.#toldMesh && fitsChain(this.#deps.clusterSize() / 2, blocks)
  }

  #joinChain(): void {
    const parts = { sources: this.#sources, demands: this.#demands, picker: this.#picker }
    this.#chain = new Chain(this.#deps, parts, this.#options.publisher)
    this.#peerSet = undefined
  }

  #joinMesh(now: number): void {
    this.#chain = undefined
    if (this.inMesh) this.#upload.disband()
    for (const source of this.#sources) if (source.role !== 'neighbour') this.#sources.drop(source)
    this.#peerSet = new PeerSet(this.#deps, this.#sources, this.#demands)
    for (const peer of this.#upload.subscribers) this.#peerSet.greet(peer, now)
    this.#peerSet.start(this.#options.publisher, now)
  }

  #learn(source: Source, news: News, now: number): void {
    switch (news.type) {
      case 'have':
        source.fetching = news.fetching
        source.superSeeds = false
        source.has.addAll(news.blocks)
        return
      case 'promise':
        if (source.role === 'predecessor') source.promised.addAll(news.blocks)
        return
      case 'reserve':
        source.superSeeds = true
        source.reserve.addAll(news.blocks)
        return
      case 'offer':
        source.offered.addAll(news.blocks)
        return
      case 'lost':
        if (source.suspect && news.blocks.has(source.suspect.block)) source.suspect = undefined
        this.#sources.cancel(source, news.blocks)
        return source.retract(news.blocks)
      case 'busy':
      case 'peers':
        for (const peer of news.peers) this.#peerSet?.meet(peer)
        if (news.type === 'peers' || source.role !== 'neighbour' || source.load > 0) return
        this.#peerSet?.refused()
        return this.#sources.close(source, now)
      case 'yield':
        if (this.#deps.sizeOf(this.need) > NEARLY_DONE_S * this.bytesPerSecond) this.#chain?.limit.stepAside(now)
        return
      case 'mesh':
        this.#toldMesh = true
        if (this.#chain) this.#joinMesh(now)
    }
  }

  /** Neither is it the sources' fault if the disk takes nothing, or other downloads use up the cap. */
  #wait(ms: number): void {
    const isCapped = this.#deps.allowance() < 1 && this.unavailable().isEmpty
    if (!isCapped) {
      this.#quietMs += ms
      this.#demands.wait(ms)
    }
    if (this.#deps.diskIsBehind()) return
    for (const source of this.#sources) {
      source.silentMs += ms
      source.starvedMs = source.load > 0 && !isCapped ? source.starvedMs + ms : 0
    }
  }

  #check(source: Source, now: number): void {
    const { id, suspect, starvedMs, answered, silentMs } = source
    const laneMs = Math.min(SILENT_LANE_MS, this.#options.stallTimeoutMs / 3)
    const owesBlocks = answered ? starvedMs > laneMs && source.asked.firstShared(source.has) : silentMs > laneMs
    if (owesBlocks) this.#deps.leaveSilentLane(peerOf(id), laneMs)
    if (suspect && now - suspect.since > CONFESSION_MS) {
      this.#deps.expel(id)
      this.#sources.closed(id, { faulty: true }, now)
    } else if (this.#pieces.get(id)?.intersect(this.need).isEmpty) this.#sources.close(source, now)
  }

  /** Acts on whatever has changed. */
  #review(now: number): void {
    this.#chain?.review(now)
    this.#picker.replan(now)
    this.#upload.renewPromises(now)
    if (!this.#isTimeToSearch() || this.unavailable().isEmpty) return
    this.#searched = true
    this.#deps.search()
  }

  #isTimeToSearch(): boolean {
    const hopeful = this.#chain?.isHopeful || [...this.#sources].some(({ answered, fetching }) => !answered || fetching)
    // A node that fetches alone gains nothing by waiting for others.
    if (!hopeful) return !this.#searched || this.#quietMs > SEARCH_MS
    return this.#quietMs > SEARCH_MS + this.#calm * this.#picker.patience
  }

  #fail(reason: FailureReason, quietMs: number, now: number): void {
    if (this.#demands.fail({ reason, obstacle: this.#obstacle }, quietMs, now)) this.#needChanged(now)
  }

  #needChanged(now: number): void {
    if (this.#demands.isEmpty) return this.#end(now)
    for (const source of this.#sources) {
      this.#sources.cancel(source, source.asked.minus(this.need))
      if (source.role === 'neighbour') this.#deps.tell(source.id, { type: 'need', blocks: this.need })
    }
    this.#review(now)
  }

  #end(now: number): void {
    if (this.ended) return
    this.ended = true
    for (const source of this.#sources) this.#sources.drop(source)
    this.#upload.announceToAll(now)
    this.#upload.renewPromises(now)
    this.#deps.end()
  }
}
