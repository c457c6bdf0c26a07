import { RangeSet } from '../base/range-set.ts'
import { Chain } from './chain.ts'
import { type Demand, Demands } from './demands.ts'
import { Drought } from './drought.ts'
import { type Message, type News, type Position, TICK_MS } from './messages.ts'
import { Meter } from './meter.ts'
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
  /** How many blocks the subject has. */
  blockCount: number
  stallTimeoutMs: number
}

/** What the parts of one download share. */
export interface Parts {
  deps: SwarmDeps & DownloadDeps
  options: DownloadOptions
  demands: Demands
  sources: Sources
  picker: Picker
  meter: Meter
}

/** Fetches what its readers together want of one subject. It takes every event, and hands each to the part that decides. */
export class Download {
  ended = false
  readonly #deps: SwarmDeps & DownloadDeps
  readonly #upload: Upload
  readonly #options: DownloadOptions
  readonly #demands = new Demands()
  readonly #sources: Sources
  readonly #picker: Picker
  readonly #meter: Meter
  readonly #parts: Parts
  readonly #drought: Drought
  /** From the first demand on, it has one of these two. */
  #chain?: Chain
  #peerSet?: PeerSet
  #toldMesh = false
  #tickMs = TICK_MS

  constructor(deps: SwarmDeps & DownloadDeps, upload: Upload, options: DownloadOptions, now: number) {
    this.#deps = deps
    this.#upload = upload
    this.#options = options
    this.#sources = new Sources(deps)
    this.#picker = new Picker(deps, this.#sources, this.#demands, now)
    this.#meter = new Meter(now)
    this.#parts = {
      deps,
      options,
      demands: this.#demands,
      sources: this.#sources,
      picker: this.#picker,
      meter: this.#meter,
    }
    this.#drought = new Drought(this.#parts)
  }

  get bytesPerSecond(): number {
    return this.#meter.bytesPerSecond
  }

  get activeSources(): number {
    return this.#meter.activeSources
  }

  /** Whether a search should go on. */
  get starving(): boolean {
    return this.#drought.isStarving
  }

  unavailable(): RangeSet {
    return this.#drought.unavailable()
  }

  // Events from readers.

  demand(demand: Demand, now: number): void {
    this.#demands.add(demand, this.#deps.held(), now)
    if (this.#demands.isEmpty) return this.#end(now)
    const isFirst = !this.#chain && !this.#peerSet
    // A few blocks of something larger must not wait for a chain to get to them.
    const isWorthChain = this.need.size > Math.min(TINY, this.#options.blockCount / 2)
    if (!this.#chain && isWorthChain && this.#mayChain(this.need.size)) this.#joinChain()
    else if (isFirst) this.#joinMesh(now)
    if (!isFirst) return this.#needChanged(now)
    this.#chain?.review(now)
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
  met(peer: string): void {
    this.#peerSet?.meet(peer)
  }

  /** A holder has turned up. `piece` is given if it has that as part of another broadcast. */
  found(peer: string, piece: { index: number; blocks: RangeSet } | undefined, now: number): void {
    const id = sourceIdOf(peer, piece?.index)
    if (this.#sources.isBanned(id)) return
    if (this.#sources.get(id)) return this.#deps.tell(id, { type: 'need', blocks: this.need })
    const source = this.#sources.open(id, { type: 'subscribe', blocks: this.need, starved: true }, now)
    source.piece = piece?.blocks.clone()
  }

  /** A node that should hold it cannot be reached. */
  blocked(obstacle: string): void {
    this.#drought.obstacle = obstacle
  }

  /** The whole mesh was asked in vain. */
  exhausted(now: number): void {
    if (this.#drought.giveUp(now)) this.#needChanged(now)
  }

  // Events from sources.

  heard(id: SourceId, message: Message, now: number): void {
    const source = this.#sources.get(id)
    if (!source) return
    const isFirst = !source.answered
    source.answered = true
    source.hear(now)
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
    this.#meter.count(peerOf(id), this.#deps.sizeOf(blocks.intersect(this.need)), now)
    this.#upload.gained(blocks, now)
    this.gained(blocks, now)
    this.#chain?.arrived(source, now)
  }

  /** A requested block failed its hash, and is no longer expected from this source. */
  rejected(id: SourceId, block: number, now: number): void {
    const source = this.#sources.get(id)
    const blocks = RangeSet.of(block, block + 1)
    if (!source) return
    this.#drought.damaged.add(block)
    source.retract(blocks)
    source.suspect ??= { block, since: now }
    this.#picker.rejected(source)
    this.#deps.tell(id, { type: 'bad', blocks })
    this.#review(now)
  }

  /** A subscription has ended or could not be opened. A `faulty` source broke the protocol, and is not tried again. */
  closed(id: SourceId, { faulty, obstacle }: { faulty?: boolean; obstacle?: string }, now: number): void {
    if (obstacle) this.blocked(obstacle)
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

  /** A peer has subscribed here. If it wants much the same and has been told that the swarm is a mesh, so is this node. */
  greet(peer: string, { blocks, mesh }: { blocks: RangeSet; mesh?: boolean }, now: number): void {
    if (mesh && 2 * blocks.intersect(this.need).size > this.need.size) this.#hearOfMesh(now)
    this.#peerSet?.greet(peer, now)
  }

  /** The successor has found this node's uplink slow. */
  blame(rate: number, now: number): void {
    this.#chain?.blame(rate, now)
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
    this.#drought.gained(blocks)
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

  /** Returns when the next is due. */
  tick(now: number): number {
    const ms = this.#meter.tick(this.#tickMs, now)
    const allowance = this.#deps.allowance()
    // It is not the sources' fault if other downloads use up the cap, or if the disk takes nothing.
    const isCapped = allowance < 1 && this.unavailable().isEmpty
    if (!isCapped) this.#drought.wait(ms)
    if (!this.#deps.diskIsBehind()) for (const source of this.#sources) source.wait(ms, { isCapped }, now)
    this.#sources.check(this.need, this.#options.stallTimeoutMs, now)
    this.#chain?.tick(now)
    const isSlow = this.#chain?.limit(now) !== undefined
    this.#picker.tick({ blocksPerSecond: this.#meter.blocksPerSecond, isSlow }, now)
    this.#peerSet?.fillUp(now)
    this.#review(now)
    if (this.#drought.timeOut(now)) this.#needChanged(now)
    return (this.#tickMs = this.#chain && allowance === Infinity ? this.#chain.tickMs(now) : TICK_MS)
  }

  /** Estimates of the cluster's size differ, so when it is close the holder's decides. */
  #mayChain(blocks: number): boolean {
    return !this.#toldMesh && fitsChain(this.#deps.clusterSize() / 2, blocks)
  }

  #joinChain(): void {
    this.#chain = new Chain(this.#parts)
    this.#peerSet = undefined
  }

  #hearOfMesh(now: number): void {
    this.#toldMesh = true
    if (this.#chain) this.#joinMesh(now)
  }

  #joinMesh(now: number): void {
    this.#chain = undefined
    if (this.inMesh) this.#upload.disband()
    for (const source of this.#sources) if (source.role !== 'neighbour') this.#sources.drop(source)
    this.#peerSet = new PeerSet(this.#parts, { mesh: this.#toldMesh })
    for (const peer of this.#upload.subscribers) this.#peerSet.greet(peer, now)
    this.#peerSet.start(now)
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
        return this.#sources.close(source, now)
      case 'mesh':
        return this.#hearOfMesh(now)
    }
  }

  /** Acts on whatever has changed. */
  #review(now: number): void {
    this.#chain?.review(now)
    this.#picker.replan(now)
    this.#upload.renewPromises(now)
    this.#drought.searchIfDue({ inChain: this.#chain?.isHopeful ?? false })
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
