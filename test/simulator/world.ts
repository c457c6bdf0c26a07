import { RangeSet } from '../../src/base/range-set.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'
import { Clock } from './clock.ts'
import { Host, type HostOptions } from './host.ts'

export interface WorldOptions {
  receivers: number
  bytes: number
  bytesPerSecond: number
  /** One way. */
  delayMs?: number
  /** Processor time to take in a block and pass it on. A message costs half as much again, shared by its two ends. */
  blockMs?: number
  /** How many blocks may travel as one. More than 1 is quicker to simulate, and adds delay at each hop. */
  burst?: number
  /** What the hosts take the mesh's size to be, if it has more nodes than are simulated. */
  clusterSize?: number
  seed?: number
  /** What is special about a host. The origin is host 0. */
  special?: (index: number) => Partial<HostOptions>
}

/** As in the mesh: a host is connected to its whole neighbourhood, and dials two in each bucket beyond. */
const NEIGHBOURHOOD = 21
const PER_BUCKET = 2

/** One broadcast on a simulated network, in virtual time. The same options give the same run. */
export class World {
  readonly clock = new Clock()
  readonly hosts: Host[]
  readonly origin: Host
  readonly receivers: Host[]
  readonly blocks: RangeSet
  readonly delayMs: number
  /** How long one copy takes on one link. */
  readonly wireMs: number
  /** The hosts that `run` waits for. */
  readonly waiting = new Set<Host>()
  readonly random: () => number
  readonly blockMs: number
  readonly burst: number
  readonly clusterSize: number
  readonly counts = { messages: 0, connections: 0, links: 0, lanes: 0, crossedBlocks: 0 }

  constructor({
    receivers,
    bytes,
    bytesPerSecond,
    delayMs = 0.25,
    blockMs = 0,
    burst = 1,
    clusterSize = receivers + 1,
    seed = 1,
    special,
  }: WorldOptions) {
    let state = seed
    this.random = () => {
      state = (state + 0x9e3779b9) | 0
      const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad)
      return (Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 0) / 2 ** 32
    }
    this.delayMs = delayMs
    this.blockMs = blockMs
    this.burst = burst
    this.clusterSize = clusterSize
    this.wireMs = (1000 * bytes) / bytesPerSecond
    this.blocks = RangeSet.of(0, Math.ceil(bytes / BLOCK_SIZE))
    this.hosts = Array.from(
      { length: receivers + 1 },
      (_, index) => new Host(this, `${index}`, { bytesPerSecond, ...special?.(index) }),
    )
    ;[this.origin, ...this.receivers] = this.hosts
    this.origin.held.addAll(this.blocks)
    this.#connect(this.#sample(this.hosts, this.hosts.length))
  }

  host(id: string) {
    return this.hosts[Number(id)]
  }

  /** Takes a control message or a request from one host to another. */
  carry(from: Host, to: Host, action: () => void) {
    this.counts.messages++
    from.processor.spend(0.75 * this.blockMs)
    to.processor.after(this.delayMs, () => {
      to.processor.spend(0.75 * this.blockMs)
      action()
    })
  }

  /** A few that have some of these blocks. */
  holdersOf(blocks: RangeSet, among: Host[]) {
    const holders = among.filter(({ state, held }) => state === 'up' && held.firstShared(blocks))
    return this.#sample(holders, 3)
  }

  fetchAt(ms: number, host: Host, blocks = this.blocks) {
    const done = () => {
      host.finishedAt = this.clock.now
      this.waiting.delete(host)
    }
    this.waiting.add(host)
    host.processor.after(ms, () => host.fetch(blocks, done))
  }

  /** Every receiver starts within `spreadMs`. */
  fetchAll(spreadMs = 50) {
    for (const host of this.receivers) this.fetchAt(this.random() * spreadMs, host)
    return this
  }

  failAt(ms: number, host: Host, how: 'kill' | 'freeze') {
    this.waiting.delete(host)
    this.clock.at(ms, () => host.fail(how))
  }

  /** Every host stands still for 50 to 300 ms, on average once in `everyMs`. */
  hiccup(everyMs: number) {
    const plan = (host: Host) =>
      this.clock.after(-everyMs * Math.log(1 - this.random()), () => {
        host.processor.spend(50 + 250 * this.random())
        plan(host)
      })
    for (const host of this.hosts) plan(host)
    return this
  }

  /** Until everyone who fetches has finished, or the limit. Times are multiples of the wire time. */
  run(limitMs = 30 * this.wireMs + 30_000) {
    this.clock.runUntil(() => this.waiting.size === 0 || this.clock.now > limitMs)
    const times = (hosts: Host[]) => Math.max(...hosts.map(({ finishedAt = Infinity }) => finishedAt)) / this.wireMs
    return {
      unfinished: this.waiting.size,
      timeOf: times,
      last: times(this.receivers.filter(({ state, wanted }) => state === 'up' && !wanted.isEmpty)),
      originCopies: this.origin.port.sentBlocks / this.blocks.size,
      crossedCopies: this.counts.crossedBlocks / this.blocks.size,
      // For each receiver.
      messages: this.counts.messages / this.receivers.length,
      connections: this.counts.connections / this.receivers.length,
      links: this.counts.links / this.receivers.length,
      lanes: this.counts.lanes / this.receivers.length,
    }
  }

  #connect(hosts: Host[]) {
    const halves =
      hosts.length > NEIGHBOURHOOD ? [hosts.slice(0, hosts.length >> 1), hosts.slice(hosts.length >> 1)] : []
    for (const half of halves) this.#connect(half)
    for (const [index, host] of hosts.entries()) {
      const across = halves[Number(index < hosts.length >> 1)]
      for (const peer of across ? this.#sample(across, PER_BUCKET) : hosts.slice(0, index)) {
        host.peers.add(peer)
        peer.peers.add(host)
      }
    }
  }

  #sample<T>(items: T[], count: number) {
    const rest = [...items]
    return Array.from(
      { length: Math.min(count, rest.length) },
      () => rest.splice(Math.floor(this.random() * rest.length), 1)[0],
    )
  }
}
