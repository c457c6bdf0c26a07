import { RangeSet } from '../base/range-set.ts'
import { shuffled } from '../base/shuffled.ts'
import type { Download } from './download.ts'
import { type Join, type Message, type Position, TICK_MS } from './messages.ts'
import { Queue } from './queue.ts'
import { rankOf } from './rank.ts'
import { fitsChain, TINY } from './shape.ts'
import { SuperSeeder } from './super-seeder.ts'
import type { SwarmDeps } from './swarm.ts'

export interface UploadDeps {
  tell(peer: string, message: Message): void
  /** Blocks that are not held yet go out as soon as they are. */
  send(peer: string, blocks: RangeSet, urgent: boolean): void
  /** Takes back what has not left yet. */
  withdraw(peer: string, blocks: RangeSet): void
  /** A subscriber says that this held block is bad. If so, `Swarm.lost` must follow. */
  inspect(block: number): void
}

interface Subscriber {
  peer: string
  foreign: boolean
  /** It takes part in a mesh, and needs enough to count against the limit. */
  heavy: boolean
  /** What it has yet to hear has arrived here. */
  untold: RangeSet
  addedAt: number
  toldAt: number
  promised: RangeSet
  /** This node's position, as last told. */
  position?: string
}

/** From this zone, and as many again from others. */
const MAX_NEIGHBOURS = 16
/** The limit for those that have found no one else. */
const MAX_STARVED = 24
const MAX_REFERRALS = 6
/** A new run is soon known to a few neighbours, which is as many as can be served at once anyway. */
const TOLD_PER_RUN = 2
/** Every second tick. */
const NEWS_MS = 1.5 * TICK_MS
/** A successor needs news only to see whether it lags. Slow links mostly show at the start, so the news grows rarer. */
const SUCCESSOR_NEWS = { shareOfAge: 0.1, mostMs: 1000, leastBlocks: 16 }
/** A holder cannot tell a slow successor from a slow uplink, so it tries another: soon, and then ever more rarely. */
const YIELD = { firstMs: 500, growth: 8 }
const HOLDER: Position = { peers: [] }

/** Whom to serve, and what to tell them. It exists before any block does, so that others can wait here for news. */
export class Upload {
  readonly #deps: SwarmDeps & UploadDeps
  readonly #download: () => Download | undefined
  /** The one that has waited longest for news comes first. */
  readonly #subscribers = new Map<string, Subscriber>()
  readonly #queue = new Queue()
  readonly #seeder: SuperSeeder
  #yield?: { since: number; afterMs: number }

  constructor(deps: SwarmDeps & UploadDeps, download: () => Download | undefined) {
    this.#deps = deps
    this.#download = download
    this.#seeder = new SuperSeeder((peer, news) => deps.tell(peer, news))
  }

  get idle(): boolean {
    return this.#subscribers.size === 0
  }

  /** Whether any subscriber relies on news, which successors do not. */
  get hasNeighbours(): boolean {
    return this.#all.some(({ position }) => !position)
  }

  get subscribers(): string[] {
    return [...this.#subscribers.keys()]
  }

  /** Any message from a subscriber, including the one that opens its subscription. */
  heard(peer: string, message: Message, now: number): void {
    if (message.type === 'join') return this.#join(peer, message, now)
    if (message.type === 'subscribe') return this.#subscribe(peer, message, now)
    if (message.type === 'probe') return this.#probe(peer, message.blocks, now)
    const subscriber = this.#subscribers.get(peer)
    if (!subscriber) return
    if (message.type === 'need') this.#answer(subscriber, message.blocks, now)
    if (message.type === 'leave') this.#queue.remove(peer)
    if (message.type === 'slow' && subscriber.position) this.#download()?.blame(message.limit ?? 1, now)
    if (message.type === 'landmark') for (const landmark of message.peers.slice(0, 1)) this.#passUp(peer, landmark)
    if (message.type === 'ping') this.#announce(subscriber, now)
    if (message.type === 'bad' && !message.blocks.isEmpty) this.#ownUp(peer, message.blocks.next())
  }

  /** Whatever is held is served when asked for by name, and so is whatever was promised. */
  requested(peer: string, blocks: RangeSet, urgent: boolean, now: number): void {
    const subscriber = this.#subscribers.get(peer)
    if (!subscriber) return
    const awaited = blocks.minus(this.#deps.held())
    const refused = awaited.minus(subscriber.promised)
    if (refused.size < blocks.size) this.#deps.send(peer, blocks.minus(refused), urgent)
    if (!refused.isEmpty) this.#deps.tell(peer, { type: 'lost', blocks: refused })
    if (urgent) this.#download()?.urge(awaited.deleteAll(refused), now)
    this.#seeder.requested(peer, blocks)
  }

  cancelled(peer: string, blocks: RangeSet): void {
    if (this.#subscribers.has(peer)) this.#deps.withdraw(peer, blocks)
  }

  /** The subscription has ended, and its sends with it. */
  left(peer: string): void {
    this.#subscribers.delete(peer)
    this.#queue.remove(peer)
    this.#seeder.remove(peer)
  }

  gained(blocks: RangeSet, now: number): void {
    let turns = TOLD_PER_RUN
    for (const subscriber of this.#all) {
      subscriber.untold.addAll(blocks)
      if (!subscriber.position && turns-- > 0) this.#announce(subscriber, now)
    }
  }

  lost(blocks: RangeSet): void {
    this.#seeder.lost(blocks)
    for (const subscriber of this.#subscribers.values()) this.#retract(subscriber, blocks)
  }

  /** A download has begun or ended. */
  announceToAll(now: number): void {
    for (const subscriber of this.#all) this.#announce(subscriber, now)
  }

  /** Tells successors of any change in what this node will hold, or in where it stands. */
  renewPromises(now: number): void {
    for (const subscriber of this.#subscribers.values()) {
      if (!subscriber.position) continue
      const [blocks, position] = [this.#prospects(), this.#position(now)]
      const broken = subscriber.promised.minus(blocks)
      if (!broken.isEmpty) this.#retract(subscriber, broken)
      if (!this.#queue.has(subscriber.peer)) continue
      if (subscriber.position === JSON.stringify(position) && blocks.size === subscriber.promised.size) continue
      // Before it overtakes a head that steps aside, it must know how far behind it is.
      if (position.limit === 0) this.#announce(subscriber, now)
      this.#promise(subscriber, now)
    }
  }

  /** Tells successors that the swarm is too large for a chain after all. */
  disband(): void {
    for (const peer of this.#queue.successors) this.#deps.tell(peer, { type: 'mesh' })
  }

  tick(now: number): void {
    this.#seeder.tick(now)
    for (const subscriber of this.#all) {
      if (this.#isNewsDue(subscriber, now)) this.#announce(subscriber, now)
    }
    const { successors } = this.#queue
    if (this.#download() || successors.length === 0) return void (this.#yield = undefined)
    this.#yield ??= { since: now, afterMs: YIELD.firstMs }
    if (now - this.#yield.since < this.#yield.afterMs) return
    this.#yield.afterMs *= YIELD.growth
    for (const peer of successors) this.#deps.tell(peer, { type: 'yield' })
  }

  /** A copy, since telling one moves it to the back. */
  get #all(): Subscriber[] {
    return [...this.#subscribers.values()]
  }

  #isNewsDue({ peer, position, untold, addedAt, toldAt }: Subscriber, now: number): boolean {
    if (!position) return !untold.isEmpty && now - toldAt >= NEWS_MS
    const { shareOfAge, mostMs, leastBlocks } = SUCCESSOR_NEWS
    return (
      this.#queue.has(peer) &&
      untold.size >= leastBlocks &&
      now - toldAt >= Math.min(mostMs, shareOfAge * (now - addedAt))
    )
  }

  #join(peer: string, join: Join, now: number): void {
    const { self } = this.#deps
    this.#queue.remove(peer)
    const { head } = this.#position(now)
    // Two nodes that have nobody to follow must not follow each other.
    const mayLead = head === undefined || (head !== peer && (join.referred || rankOf(self) < rankOf(peer)))
    if (!mayLead) return this.#deps.tell(peer, { type: 'busy', peers: [] })
    if (2 * join.blocks.minus(this.#prospects()).size > join.blocks.size)
      return this.#deps.tell(peer, { type: 'useless' })
    if (this.#download()?.inMesh ?? this.#isTooLarge()) return this.#deps.tell(peer, { type: 'mesh' })

    const { ousted, referral } = this.#queue.join(peer, this.#deps.isForeign(peer), join)
    for (const other of ousted) this.#deps.tell(other.peer, { type: 'busy', peers: other.referral })
    // While nodes are still arriving, a slow head costs nothing that they would not lose anyway.
    if (ousted.length === 0 && this.#yield?.afterMs === YIELD.firstMs) this.#yield.since = now
    if (referral) return this.#deps.tell(peer, { type: 'busy', peers: referral })
    this.#seeder.remove(peer)
    const subscriber = this.#add(peer, false, now)
    subscriber.untold = this.#deps.held().intersect(join.blocks)
    this.#promise(subscriber, now)
    this.#announce(subscriber, now)
  }

  #passUp(successor: string, landmark: string): void {
    if (!this.#queue.has(successor) || landmark === this.#deps.self) return
    this.#queue.note(successor, landmark)
    this.#download()?.passUp(landmark)
  }

  #probe(peer: string, blocks: RangeSet, now: number): void {
    const isIdle = !this.#download() && this.#queue.successors.length === 0
    if (isIdle && this.#deps.held().firstShared(blocks)) this.#subscribe(peer, { blocks }, now)
    else this.#deps.tell(peer, { type: 'busy', peers: [] })
  }

  #subscribe(peer: string, ask: { blocks: RangeSet; starved?: boolean; mesh?: boolean }, now: number): void {
    const { blocks, starved } = ask
    const heavy = blocks.size > TINY
    const foreign = this.#deps.isForeign(peer)
    const others = this.#all.filter((other) => heavy && other.heavy && other.foreign === foreign)
    const peers = shuffled(others, () => this.#deps.random())
      .slice(0, MAX_REFERRALS)
      .map((other) => other.peer)
    if (others.length >= (starved ? MAX_STARVED : MAX_NEIGHBOURS)) return this.#deps.tell(peer, { type: 'busy', peers })
    this.#answer(this.#add(peer, heavy, now), blocks, now)
    if (peers.length > 0) this.#deps.tell(peer, { type: 'peers', peers })
    this.#download()?.greet(peer, ask, now)
  }

  #add(peer: string, heavy: boolean, now: number): Subscriber {
    const foreign = this.#deps.isForeign(peer)
    const subscriber = {
      peer,
      foreign,
      heavy,
      untold: new RangeSet(),
      addedAt: now,
      toldAt: now,
      promised: new RangeSet(),
    }
    this.#subscribers.set(peer, subscriber)
    return subscriber
  }

  #answer({ peer, foreign, position }: Subscriber, need: RangeSet, now: number): void {
    const blocks = this.#deps.held().intersect(need)
    const fetching = this.#download() !== undefined
    if (!position && !fetching && blocks.size > TINY && this.#isTooLarge())
      return this.#seeder.needs(peer, { need: blocks, foreign }, now)
    this.#seeder.remove(peer)
    this.#deps.tell(peer, { type: 'have', blocks, fetching })
  }

  #announce(subscriber: Subscriber, now: number): void {
    const { peer, untold } = subscriber
    this.#deps.tell(peer, { type: 'have', blocks: untold, fetching: this.#download() !== undefined })
    subscriber.untold = new RangeSet()
    subscriber.toldAt = now
    this.#subscribers.delete(peer)
    this.#subscribers.set(peer, subscriber)
  }

  #promise(subscriber: Subscriber, now: number): void {
    const position = this.#position(now)
    subscriber.promised = this.#prospects()
    subscriber.position = JSON.stringify(position)
    this.#deps.tell(subscriber.peer, { type: 'promise', blocks: subscriber.promised, ...position })
  }

  #retract({ peer, untold, promised }: Subscriber, blocks: RangeSet): void {
    untold.deleteAll(blocks)
    promised.deleteAll(blocks)
    this.#deps.withdraw(peer, blocks)
    this.#deps.tell(peer, { type: 'lost', blocks })
  }

  /** If the block turns out to be right here, the subscriber gets no answer, and one of the two is at fault. */
  #ownUp(peer: string, block: number): void {
    if (this.#deps.held().has(block)) this.#deps.inspect(block)
    else this.#deps.tell(peer, { type: 'lost', blocks: RangeSet.of(block, block + 1) })
  }

  /** What is held, and what will be. */
  #prospects(): RangeSet {
    return this.#deps
      .held()
      .clone()
      .addAll(this.#download()?.need ?? new RangeSet())
  }

  #position(now: number): Position {
    return this.#download()?.position(now) ?? HOLDER
  }

  #isTooLarge(): boolean {
    return !fitsChain(this.#deps.clusterSize(), this.#deps.held().size)
  }
}
