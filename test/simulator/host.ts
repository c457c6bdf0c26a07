import { RangeSet } from '../../src/base/range-set.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'
import type { Failure } from '../../src/swarm/demands.ts'
import type { Download, DownloadDeps } from '../../src/swarm/download.ts'
import { decodeMessage, encodeMessage, type Message, TICK_MS } from '../../src/swarm/messages.ts'
import { Swarm } from '../../src/swarm/swarm.ts'
import { Port } from './network.ts'
import { Processor } from './processor.ts'
import { Subscription } from './subscription.ts'
import type { World } from './world.ts'

/** Each needs the one before it. The processor time is shared by the two ends. */
const SET_UP = {
  connection: { roundTrips: 3, processorMs: 20, needs: undefined },
  link: { roundTrips: 1, processorMs: 4, needs: 'connection' },
  lane: { roundTrips: 3, processorMs: 4, needs: 'link' },
} as const
/** How long a mover may keep quiet about a run that is not complete. */
const REPORT_MS = 100
const SEARCH_STEP_MS = 150
const STALL_TIMEOUT_MS = 30_000

export interface HostOptions {
  bytesPerSecond: number
  /** If the uplink differs. */
  upBytesPerSecond?: number
  zone?: string
  /** Sends wrong bytes for every block. */
  lies?: boolean
}

/** A node with the real `Swarm`, driven as the daemon drives it. It has no disk to wait for. */
export class Host {
  readonly id: string
  readonly options: HostOptions
  readonly swarm: Swarm
  readonly port: Port
  readonly processor: Processor
  readonly held = new RangeSet()
  readonly wanted = new RangeSet()
  readonly peers = new Set<Host>()
  readonly sources = new Map<string, Subscription>()
  readonly subscribers = new Map<string, Subscription>()
  /** A frozen host keeps its connections and does nothing. */
  state: 'up' | 'frozen' | 'dead' = 'up'
  finishedAt?: number
  failure?: Failure
  receivedBlocks = 0
  #world: World
  /** By kind and peer: who waits for it to be set up, or `true` once it is. */
  #setUps = new Map<string, (() => void)[] | true>()
  #searching = false

  constructor(world: World, id: string, options: HostOptions) {
    const { bytesPerSecond: down, upBytesPerSecond: up = down } = options
    this.#world = world
    this.id = id
    this.options = options
    this.port = new Port(world.clock, { up, down })
    this.processor = new Processor(world.clock)
    // A node can only estimate the size of a mesh that goes beyond its own peers.
    const misjudgement = 1.25 ** (2 * world.random() - 1)
    this.swarm = new Swarm({
      self: id,
      held: () => this.held,
      isForeign: (peer) => this.isForeign(world.host(peer)),
      clusterSize: () => world.clusterSize * misjudgement,
      random: world.random,
      tell: (peer, message) => {
        const [{ subscriber }, copy] = [this.subscribers.get(peer)!, copyOf(message)]
        this.subscribers.get(peer)!.toSubscriber(() => subscriber.swarm.download!.heard(id, copy, this.#now))
      },
      send: (peer, blocks, urgent) => this.subscribers.get(peer)!.send(blocks, urgent),
      withdraw: (peer, blocks) => this.subscribers.get(peer)!.withdraw(blocks),
      inspect: () => {},
    })
    const phaseMs = world.random() * TICK_MS
    this.processor.after(phaseMs, this.#report)
    this.processor.after(phaseMs, this.#tick)
  }

  /** One more reader. */
  fetch(blocks: RangeSet, done: () => void) {
    const options = {
      publisher: this.#world.origin.id,
      blockCount: this.#world.blocks.size,
      stallTimeoutMs: STALL_TIMEOUT_MS,
    }
    const download = this.swarm.download ?? this.swarm.openDownload(this.#downloadDeps(), options, this.#now)
    this.wanted.addAll(blocks)
    download.demand({ blocks, settle: (failure) => (failure ? (this.failure = failure) : done()) }, this.#now)
  }

  hold(start: number, end: number) {
    this.held.add(start, end)
    for (const subscription of this.subscribers.values()) subscription.fill()
  }

  fail(how: 'kill' | 'freeze') {
    this.state = how === 'kill' ? 'dead' : 'frozen'
    this.processor.stopped = true
    if (how === 'freeze') return
    for (const subscription of this.subscribers.values()) subscription.reset()
    for (const host of this.#world.hosts) if (host.sources.has(this.id)) host.#lose(host.sources.get(this.id)!)
    for (const source of this.sources.keys()) this.#unsubscribe(source)
  }

  isForeign(other: Host) {
    return other.options.zone !== this.options.zone
  }

  setUp(kind: keyof typeof SET_UP, peer: Host, then: () => void) {
    const key = `${kind} ${peer.id}`
    const known = kind === 'connection' && this.peers.has(peer) ? true : this.#setUps.get(key)
    if (known === true) return then()
    if (known) return void known.push(then)
    const { roundTrips, processorMs, needs } = SET_UP[kind]
    const waiting = [then]
    this.#setUps.set(key, waiting)
    const step = (host: Host, next: () => void) =>
      host.processor.after(roundTrips * this.#world.delayMs, () => {
        host.processor.spend(processorMs / 2)
        host.processor.run(next)
      })
    const finish = () => {
      this.#world.counts[`${kind}s`]++
      this.#setUps.set(key, true)
      this.peers.add(peer)
      peer.peers.add(this)
      for (const action of waiting) action()
    }
    const begin = () => step(peer, () => step(this, finish))
    if (needs) this.setUp(needs, peer, begin)
    else begin()
  }

  get #now() {
    return this.#world.clock.now
  }

  #report = () => {
    for (const subscription of this.sources.values()) subscription.report()
    this.processor.after(REPORT_MS, this.#report)
  }

  #tick = () => this.processor.after(this.swarm.idle ? TICK_MS : this.swarm.tick(this.#now), this.#tick)

  #downloadDeps(): DownloadDeps {
    const world = this.#world
    const toUpload = (source: string, action: (upload: Swarm['upload']) => void) =>
      this.sources.get(source)!.toSource(() => action(world.host(source).swarm.upload))
    return {
      peers: () => [...this.peers].map(({ id }) => id),
      distanceTo: (peer) => (this.#setUps.has(`link ${peer}`) ? 0 : this.peers.has(world.host(peer)) ? 1 : 2),
      allowance: () => Infinity,
      diskIsBehind: () => false,
      sizeOf: (blocks) => blocks.size * BLOCK_SIZE,
      subscribe: (source) => this.#subscribe(world.host(source)),
      unsubscribe: (source) => this.#unsubscribe(source),
      expel: (source) => this.#unsubscribe(source),
      tell: (source, message) => {
        const [subscription, copy] = [this.sources.get(source)!, copyOf(message)]
        toUpload(source, (upload) => {
          subscription.source.subscribers.set(this.id, subscription)
          upload.heard(this.id, copy, this.#now)
        })
      },
      request: (source, lent, urgent) => {
        const blocks = lent.clone()
        this.sources.get(source)!.expect(blocks)
        toUpload(source, (upload) => upload.requested(this.id, blocks, urgent, this.#now))
      },
      cancel: (source, lent) => {
        const blocks = lent.clone()
        this.sources.get(source)!.forget(blocks)
        toUpload(source, (upload) => upload.cancelled(this.id, blocks))
      },
      search: () => this.#search(this.swarm.download!),
      leaveSilentLane: () => {},
      end: () => {
        if (this.sources.size > 0) throw new Error('a download ended with subscriptions open')
      },
    }
  }

  #subscribe(source: Host) {
    if (this.sources.has(source.id) || source === this) throw new Error(`${this.id} may not subscribe to ${source.id}`)
    const subscription = new Subscription(this.#world, this, source)
    this.sources.set(source.id, subscription)
    if (source.state === 'dead') this.#lose(subscription)
  }

  #unsubscribe(id: string) {
    const subscription = this.sources.get(id)!
    const { source } = subscription
    const unreported = subscription.close()
    this.sources.delete(id)
    if (!unreported.isEmpty) this.processor.after(0, () => this.swarm.gained(unreported, this.#now))
    subscription.toSource(() => {
      subscription.withdraw(this.#world.blocks)
      source.subscribers.delete(this.id)
      source.swarm.upload.left(this.id)
    })
  }

  #lose(subscription: Subscription) {
    this.processor.after(this.#world.delayMs, () => {
      if (!subscription.open) return
      this.#unsubscribe(subscription.source.id)
      this.swarm.download!.closed(subscription.source.id, {}, this.#now)
    })
  }

  /** Asks the publisher. If that is not enough, a few holders turn up after a while, as if from the DHT. */
  #search(download: Download) {
    if (this.#searching) return
    this.#searching = true
    const { origin, delayMs } = this.#world
    const find = (among: Host[]) => {
      const holders = download.ended ? [] : this.#world.holdersOf(download.unavailable(), among)
      for (const holder of holders) if (holder !== this) download.found(holder.id, undefined, this.#now)
      return holders.length > 0
    }
    if (origin.state === 'up')
      this.setUp('connection', origin, () => this.processor.after(2 * delayMs, () => find([origin])))
    this.processor.after(2 * SEARCH_STEP_MS + 16 * delayMs, () => {
      if (!download.ended && download.starving && !find(this.#world.hosts)) download.exhausted(this.#now)
      this.processor.after(SEARCH_STEP_MS, () => (this.#searching = false))
    })
  }
}

/** Through the codec, but for news: there is too much of that. */
const copyOf = (message: Message): Message =>
  message.type === 'have' ? { ...message, blocks: message.blocks.clone() } : decodeMessage(encodeMessage(message))!
