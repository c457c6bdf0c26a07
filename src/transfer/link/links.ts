import { setMaxListeners } from 'node:events'
import type { Stream } from '@libp2p/interface'
import { LRUCache } from 'lru-cache'
import type { Logger } from 'pino'
import { Scope } from '../../base/scope.ts'
import type { Trouble } from '../../blocks/jobs.ts'
import { RateLimit, shareRateLimit } from '../../blocks/rate-limit.ts'
import type { Threads } from '../../blocks/threads.ts'
import { incompatibility, PIECE_PROTOCOL_VERSION } from '../../mesh/compatibility.ts'
import type { Contact, Mesh } from '../../mesh/mesh.ts'
import { LanePorts, type LaneSettings } from './lanes.ts'
import { SourceLink } from './source-link.ts'
import { SubscriberLink, type SubscriberLinkDeps } from './subscriber-link.ts'

export const PIECE_PROTOCOL = `/bcastd/pieces/${PIECE_PROTOCOL_VERSION}`

export interface LinksDeps extends Pick<SubscriberLinkDeps, 'accept'> {
  mesh: Mesh
  threads: Threads
  log: Logger
}

export interface Traffic {
  sentBytes: number
  receivedBytes: number
}

const DIAL_MS = 10_000
/** After a peer's lane has failed, its links stay on the stream for this long. */
const LANE_REST_MS = 5 * 60_000

/** The piece protocol's links: at most one to each source and one from each subscriber, whatever is being fetched. */
export class Links {
  readonly total: Traffic = { sentBytes: 0, receivedBytes: 0 }
  /** Charged for blocks as they come. Whoever requests some sets room aside meanwhile. */
  readonly downloadLimit: RateLimit
  readonly #deps: LinksDeps
  readonly #usesLanes: boolean
  readonly #ports: LanePorts
  readonly #dials = new Map<string, Promise<SourceLink>>()
  readonly #sources = new Map<string, SourceLink>()
  readonly #subscribers = new Map<string, SubscriberLink>()
  readonly #traffic = new LRUCache<string, Traffic>({ max: 4096 })
  readonly #restingLanes = new LRUCache<string, true>({ max: 4096, ttl: LANE_REST_MS })
  readonly #stopping = new AbortController()

  constructor(deps: LinksDeps, { lane, downloadLimit }: { lane: LaneSettings; downloadLimit: number }) {
    const { mesh, threads } = deps
    this.#deps = deps
    this.#usesLanes = lane.enabled
    this.#ports = new LanePorts(deps, mesh.listenHosts, lane)
    this.downloadLimit = new RateLimit(shareRateLimit(downloadLimit))
    setMaxListeners(0, this.#stopping.signal)
    // A peer that comes back gets a fresh chance at a lane.
    mesh.on('peer', ({ id }) => this.#restingLanes.delete(id))
    mesh.onStream(PIECE_PROTOCOL, (stream, peerId) => this.#admit(peerId, stream))
    threads.on('grown', () => this.#subscribers.forEach((link) => void link.offerLanes()))
  }

  /** Returns the lane's port, if it has one. */
  async start(): Promise<number | undefined> {
    await this.#ports.start()
    return this.#ports.port
  }

  stop(): void {
    this.#stopping.abort()
    for (const { wire } of [...this.#sources.values(), ...this.#subscribers.values()]) wire.close()
  }

  to(contact: Contact): Promise<SourceLink> {
    if (!this.#dials.has(contact.id)) this.#dials.set(contact.id, this.#dial(contact))
    return this.#dials.get(contact.id)!
  }

  /** For a source that owes blocks. Its next link stays on the stream. */
  leaveSilentLane(peerId: string, silentMs: number): void {
    this.#sources.get(peerId)?.leaveSilentLane(silentMs)
  }

  /** 0 if there is a link to the peer, 1 if there is a connection, and else 2. */
  distanceTo(peerId: string): number {
    if (this.#dials.has(peerId)) return 0
    return this.#deps.mesh.peer(peerId) ? 1 : 2
  }

  trafficWith(peerId: string): Traffic & { carrier: 'lane' | 'stream' } {
    const onLane = [this.#sources, this.#subscribers].some((links) => links.get(peerId)?.hasLanes)
    return { sentBytes: 0, receivedBytes: 0, ...this.#traffic.peek(peerId), carrier: onLane ? 'lane' : 'stream' }
  }

  async #dial(contact: Contact): Promise<SourceLink> {
    const { mesh, threads } = this.#deps
    const { id } = contact
    using scope = new Scope([this.#stopping.signal], DIAL_MS)
    try {
      const problem = incompatibility(await mesh.connect(contact, scope.signal))
      if (problem) throw new Error(`${id} may have it, but ${problem}`)
      const count = this.#counter(id, 'receivedBytes')
      const link = new SourceLink(await mesh.openStream(id, PIECE_PROTOCOL, scope.signal), {
        threads,
        laneHost: () => this.#laneHostOf(id),
        onReceived: (bytes) => {
          count(bytes)
          this.downloadLimit.charge(bytes)
        },
        onLaneFailed: (trouble) => this.#restLane(id, trouble),
        onClosed: (trouble) => {
          this.#dials.delete(id)
          this.#sources.delete(id)
          this.#reportFault(id, trouble)
        },
      })
      this.#sources.set(id, link)
      if (this.#stopping.signal.aborted) link.wire.close()
      return link
    } catch (error) {
      this.#dials.delete(id)
      throw error
    }
  }

  #admit(peerId: string, stream: Stream): void {
    this.#subscribers.get(peerId)?.wire.close()
    const link: SubscriberLink = new SubscriberLink(peerId, stream, {
      ...this.#deps,
      ports: this.#ports,
      onSent: this.#counter(peerId, 'sentBytes'),
      onClosed: (trouble) => {
        if (this.#subscribers.get(peerId) === link) this.#subscribers.delete(peerId)
        this.#reportFault(peerId, trouble)
      },
    })
    this.#subscribers.set(peerId, link)
    if (this.#stopping.signal.aborted) link.wire.close()
  }

  #laneHostOf(peerId: string): string | undefined {
    const peer = this.#deps.mesh.peer(peerId)
    const mayTry = this.#usesLanes && peer?.lanePort !== undefined && !this.#restingLanes.has(peerId)
    return mayTry ? peer.remoteHost : undefined
  }

  #restLane(peerId: string, { message }: Trouble): void {
    if (this.#stopping.signal.aborted || this.#restingLanes.has(peerId)) return
    this.#restingLanes.set(peerId, true)
    this.#deps.log.info({ peer: peerId }, `no direct lane to a peer, so its libp2p stream is used: ${message}`)
  }

  #reportFault(peerId: string, trouble?: Trouble): void {
    if (trouble?.faulty)
      this.#deps.log.warn({ peer: peerId }, `dropped a peer that broke the piece protocol: ${trouble.message}`)
  }

  #counter(peerId: string, direction: keyof Traffic): (bytes: number) => void {
    const traffic = this.#traffic.get(peerId) ?? { sentBytes: 0, receivedBytes: 0 }
    this.#traffic.set(peerId, traffic)
    return (bytes) => {
      traffic[direction] += bytes
      this.total[direction] += bytes
      this.#deps.threads.count(bytes)
    }
  }
}
