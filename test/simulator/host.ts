import { RangeSet } from '../../src/base/range-set.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'
import { Fetcher } from '../../src/swarm/fetcher.ts'
import { type Ask, type News, TICK_MS } from '../../src/swarm/messages.ts'
import { Seeker } from '../../src/swarm/seeker.ts'
import { Server } from '../../src/swarm/server.ts'
import type { World } from './world.ts'

/** Frames, TLS, TCP and Ethernet with jumbo frames, and the acknowledgements that flow the other way. */
const OVERHEAD = 1.015
const SEARCH_MS = 150

export interface HostOptions {
  bytesPerSecond: number
  zone?: string
  /** Sends wrong bytes for every block. */
  lies?: boolean
}

/** One subscription. News and blocks share its socket, so they arrive in the order they were sent. */
interface Channel {
  subscriber: Host
  source: Host
  busyUntil: number
  open: boolean
}

/** A node with the real scheduler, a link of limited rate each way, and no disk or processor to wait for. */
export class Host {
  readonly id: string
  readonly options: HostOptions
  readonly held = new RangeSet()
  readonly peers = new Set<Host>()
  /** A frozen host keeps its connections and does nothing. */
  state: 'up' | 'frozen' | 'dead' = 'up'
  finishedAt?: number
  sentBlocks = 0
  receivedBlocks = 0
  #world: World
  #server: Server
  #fetch?: { fetcher: Fetcher; seeker: Seeker }
  #sources = new Map<string, Channel>()
  #subscribers = new Map<string, Channel>()
  #uplinkFreeAt = 0
  #downlinkFreeAt = 0
  #announcing = false
  #searching = false

  constructor(world: World, id: string, options: HostOptions) {
    this.#world = world
    this.id = id
    this.options = options
    this.#server = new Server({
      held: () => this.held,
      rations: () => true,
      send: (subscriber, news) => this.#tell(this.#subscribers.get(subscriber)!, news),
      upload: (subscriber, blocks) => this.#upload(this.#subscribers.get(subscriber)!, blocks),
      random: world.random,
    })
    world.clock.after(world.random() * TICK_MS, () => this.#tick())
  }

  fetch(blocks: RangeSet) {
    const { random, origin } = this.#world
    const fetcher = new Fetcher(
      {
        self: this.id,
        send: (source, ask) => this.#ask(this.#sources.get(source), ask),
        expel: (source) => {
          seeker.ban(source)
          this.#unsubscribe(source)
        },
        allowance: () => Infinity,
        random,
      },
      this.#now,
    )
    const seeker = new Seeker(
      {
        fetcher,
        subscribe: (source, starved) => this.#subscribe(this.#world.host(source), starved),
        search: () => this.#search(),
        isForeign: (peer) => this.#isForeign(this.#world.host(peer)),
        distanceTo: (peer) => (this.peers.has(this.#world.host(peer)) ? 1 : 2),
        random,
      },
      this.#now,
    )
    this.#fetch = { fetcher, seeker }
    this.#server.fetching = true
    fetcher.want(blocks.minus(this.held), new RangeSet(), this.#now)
    for (const subscriber of this.#server.subscribers) seeker.greet(subscriber, this.#now)
    seeker.start(
      [...this.peers].map(({ id }) => id),
      this.peers.has(origin) ? origin.id : undefined,
      this.#now,
    )
  }

  kill() {
    this.state = 'dead'
    for (const { subscriber } of this.#subscribers.values()) this.#later(subscriber, () => subscriber.#lose(this.id))
    for (const source of this.#sources.keys()) this.#unsubscribe(source)
  }

  get #now() {
    return this.#world.clock.now
  }

  #isForeign(other: Host) {
    return other.options.zone !== this.options.zone
  }

  #later(at: Host, action: () => void, time = this.#now + this.#world.delayMs) {
    this.#world.clock.at(time, () => at.state === 'up' && action())
  }

  #tick() {
    this.#server.tick(this.#now)
    this.#fetch?.fetcher.tick(this.#now)
    this.#fetch?.seeker.tick(this.#now)
    this.#later(this, () => this.#tick(), this.#now + TICK_MS)
  }

  #subscribe(source: Host, starved: boolean) {
    const setUpMs = (this.peers.has(source) ? 2 : 8) * this.#world.delayMs
    this.peers.add(source)
    source.peers.add(this)
    const send = () => {
      if (source.state === 'dead') return this.#lose(source.id)
      if (!this.#fetch) return
      const channel = { subscriber: this, source, busyUntil: 0, open: true }
      const need = this.#fetch.fetcher.need.clone()
      this.#sources.set(source.id, channel)
      this.#later(source, () => {
        source.#subscribers.set(this.id, channel)
        source.#server.subscribe(this.id, { need, starved, foreign: this.#isForeign(source) }, this.#now)
        source.#fetch?.seeker.greet(this.id, this.#now)
      })
    }
    this.#later(this, send, this.#now + setUpMs)
  }

  #unsubscribe(id: string) {
    const channel = this.#sources.get(id)
    if (!channel) return
    channel.open = false
    this.#sources.delete(id)
    this.#later(channel.source, () => channel.source.#server.leave(this.id, this.#now))
  }

  #lose(id: string) {
    this.#unsubscribe(id)
    this.#fetch?.seeker.lost(id, this.#now)
    this.#fetch?.fetcher.remove(id, this.#now)
  }

  /** Stands for the DHT and the survey: after a while, it finds a few hosts that have what is missing. */
  #search() {
    if (this.#searching) return
    this.#searching = true
    const finish = () => {
      this.#searching = false
      if (!this.#fetch) return
      for (const holder of this.#world.holdersOf(this.#fetch.fetcher.unavailable())) {
        this.#ask(this.#sources.get(holder.id), { type: 'need', blocks: this.#fetch.fetcher.need.clone() })
        this.#fetch.seeker.rescue(holder.id, this.#now)
      }
    }
    this.#later(this, finish, this.#now + SEARCH_MS)
  }

  #ask(channel: Channel | undefined, { type, blocks }: Ask) {
    if (!channel) return
    const server = channel.source.#server
    this.#later(channel.source, () => type === 'bad' || server[type](this.id, blocks, this.#now))
  }

  #tell(channel: Channel, news: News) {
    const { subscriber } = channel
    const copy = news.type === 'have' || !('blocks' in news) ? news : { ...news, blocks: news.blocks.clone() }
    const hear = () => {
      if (!channel.open) return
      if (copy.type === 'busy') subscriber.#lose(this.id)
      else if (copy.type === 'peers') for (const peer of copy.peers) subscriber.#fetch!.seeker.meet(peer)
      else subscriber.#fetch!.fetcher.hear(this.id, copy, this.#now)
    }
    this.#later(subscriber, hear, Math.max(channel.busyUntil, this.#now + this.#world.delayMs))
  }

  /** A run waits its turn on the sender's uplink and then on the receiver's downlink, and flows through both at once. */
  #upload(channel: Channel, blocks: RangeSet) {
    const { subscriber } = channel
    for (const [start, end] of blocks) {
      const msAt = ({ options }: Host) => (1000 * (end - start) * BLOCK_SIZE * OVERHEAD) / options.bytesPerSecond
      const leaves = Math.max(this.#now, this.#uplinkFreeAt)
      this.#uplinkFreeAt = leaves + msAt(this)
      this.sentBlocks += end - start
      const lastByteAt = this.#uplinkFreeAt + this.#world.delayMs
      channel.busyUntil = Math.max(channel.busyUntil, lastByteAt)
      const enterDownlink = () => {
        if (this.state !== 'up') return
        subscriber.#downlinkFreeAt = Math.max(this.#now, subscriber.#downlinkFreeAt) + msAt(subscriber)
        const arrivesAt = Math.max(lastByteAt, subscriber.#downlinkFreeAt)
        channel.busyUntil = Math.max(channel.busyUntil, arrivesAt)
        this.#later(subscriber, () => channel.open && subscriber.#receive(this, start, end), arrivesAt)
      }
      this.#later(subscriber, enterDownlink, leaves + this.#world.delayMs)
    }
  }

  #receive(source: Host, start: number, end: number) {
    const { fetcher, seeker } = this.#fetch!
    this.receivedBlocks += end - start
    if (source.options.lies) {
      for (let block = start; block < end; block++) fetcher.rejected(source.id, block, this.#now)
      return
    }
    if (!source.held.covers(start, end)) throw new Error(`${source.id} sent blocks that it does not hold`)
    if (this.#isForeign(source)) this.#world.crossedBlocks += end - start
    this.held.add(start, end)
    this.#announceIn(this.#server.herald.gained(start, end, this.#now))
    seeker.fed(this.#now)
    fetcher.arrived(source.id, start, end, this.#now)
    if (fetcher.need.isEmpty) this.#finish()
  }

  #announceIn(ms?: number) {
    if (ms === undefined || this.#announcing) return
    this.#announcing = true
    const announce = () => {
      this.#announcing = false
      this.#announceIn(this.#server.herald.takeTurn())
    }
    this.#later(this, announce, this.#now + ms)
  }

  #finish() {
    this.finishedAt = this.#now
    this.#fetch = undefined
    this.#server.fetching = false
    for (const source of this.#sources.keys()) this.#unsubscribe(source)
    this.#world.waiting.delete(this)
  }
}
