import { setMaxListeners } from 'node:events'
import { LRUCache } from 'lru-cache'
import type { Logger } from 'pino'
import { messageOf } from '../../base/errors.ts'
import { Scope } from '../../base/scope.ts'
import { type Carrier, streamCarrier } from '../../blocks/carrier.ts'
import { Compressor } from '../../blocks/compressor.ts'
import { dialLane, LaneListener, type Ticket } from '../../blocks/lane.ts'
import { RateLimit } from '../../blocks/rate-limit.ts'
import { pack } from '../../blocks/zstd.ts'
import type { Mesh } from '../../mesh/mesh.ts'
import type { Contact } from '../../mesh/types.ts'
import type { Uplink } from './block-sender.ts'
import { SourceLink } from './source-link.ts'
import { SubscriberLink, type SubscriberLinkDeps } from './subscriber-link.ts'

export const PIECE_PROTOCOL = '/bcastd/pieces/2'

export interface LinksOptions {
  lane: { enabled: boolean; port: number }
  uploadLimit: number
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
  readonly #mesh: Mesh
  readonly #log: Logger
  readonly #options: LinksOptions
  readonly #uplink: Uplink
  readonly #lanes = new LaneListener()
  readonly #dials = new Map<string, Promise<SourceLink>>()
  readonly #sources = new Map<string, SourceLink>()
  readonly #subscribers = new Map<string, SubscriberLink>()
  readonly #traffic = new LRUCache<string, Traffic>({ max: 4096 })
  readonly #restingLanes = new LRUCache<string, true>({ max: 4096, ttl: LANE_REST_MS })
  readonly #stopping = new AbortController()

  constructor(
    { mesh, log, accept }: { mesh: Mesh; log: Logger } & Pick<SubscriberLinkDeps, 'accept'>,
    options: LinksOptions,
  ) {
    this.#mesh = mesh
    this.#log = log
    this.#options = options
    this.#uplink = {
      compressor: new Compressor({ pack, now: () => performance.now() }),
      limit: new RateLimit(options.uploadLimit),
    }
    setMaxListeners(0, this.#stopping.signal)
    // A peer that comes back gets a fresh chance at a lane.
    mesh.on('peer', ({ id }) => this.#restingLanes.delete(id))
    mesh.onStream(PIECE_PROTOCOL, (stream, peerId) => this.#admit(peerId, streamCarrier(stream), accept))
  }

  /** Returns the lane's port, if it has one. */
  async start(): Promise<number | undefined> {
    const { enabled, port } = this.#options.lane
    try {
      if (enabled) await this.#lanes.listen(this.#mesh.listenHosts, port)
    } catch (error) {
      this.#lanes.close()
      this.#log.warn(`the direct lane is off, and peers will use the slower libp2p stream: ${messageOf(error)}`)
    }
    return this.#lanes.port
  }

  stop(): void {
    this.#stopping.abort()
    for (const { wire } of [...this.#sources.values(), ...this.#subscribers.values()]) wire.close()
    this.#lanes.close()
  }

  /** A link for `bulk` moves to a lane when it can, and works meanwhile. */
  async to(contact: Contact, { bulk }: { bulk: boolean }): Promise<SourceLink> {
    const { id } = contact
    if (!this.#dials.has(id)) this.#dials.set(id, this.#dial(contact))
    const link = await this.#dials.get(id)!
    const hasLane = this.#mesh.peer(id)?.lanePort !== undefined && !this.#restingLanes.has(id)
    if (bulk && hasLane && this.#options.lane.enabled) link.askForLane()
    return link
  }

  /** For a source that owes an answer. Its next link stays on the stream. */
  leaveSilentLane(peerId: string, silenceMs: number): void {
    const link = this.#sources.get(peerId)
    if (link?.wire.carrier === 'lane' && performance.now() - link.heardAt > silenceMs)
      link.wire.close(new Error('it has gone silent'))
  }

  /** 0 if there is a link to the peer, 1 if there is a connection, and else 2. */
  distanceTo(peerId: string): number {
    if (this.#dials.has(peerId)) return 0
    return this.#mesh.peer(peerId) ? 1 : 2
  }

  trafficWith(peerId: string): Traffic & { carrier: Carrier['kind'] } {
    const onLane = [this.#sources, this.#subscribers].some((links) => links.get(peerId)?.wire.carrier === 'lane')
    return { sentBytes: 0, receivedBytes: 0, ...this.#traffic.peek(peerId), carrier: onLane ? 'lane' : 'stream' }
  }

  async #dial(contact: Contact): Promise<SourceLink> {
    const { id } = contact
    using scope = new Scope([this.#stopping.signal], DIAL_MS)
    try {
      await this.#mesh.connect(contact, scope.signal)
      const stream = await this.#mesh.openStream(id, PIECE_PROTOCOL, scope.signal)
      const link: SourceLink = new SourceLink(streamCarrier(stream), {
        onReceived: this.#counter(id, 'receivedBytes'),
        onTicket: (ticket) => void this.#openLane(id, link, ticket),
        onClosed: (error, faulty) => {
          this.#dials.delete(id)
          this.#sources.delete(id)
          if (faulty) this.#reportFault(id, error)
          else if (link.wire.carrier === 'lane' && link.inUse) this.#restLane(id, error ?? 'it was closed')
        },
      })
      this.#sources.set(id, link)
      return link
    } catch (error) {
      this.#dials.delete(id)
      throw error
    }
  }

  async #openLane(peerId: string, link: SourceLink, ticket: Ticket): Promise<void> {
    const peer = this.#mesh.peer(peerId)
    if (peer?.lanePort === undefined) return
    try {
      link.wire.moveTo(await dialLane({ host: peer.remoteHost, port: peer.lanePort }, ticket, this.#stopping.signal))
    } catch (error) {
      this.#restLane(peerId, error)
    }
  }

  #restLane(peerId: string, error: unknown): void {
    if (this.#stopping.signal.aborted) return
    this.#restingLanes.set(peerId, true)
    this.#log.info({ peer: peerId }, `no direct lane to a peer, so its libp2p stream is used: ${messageOf(error)}`)
  }

  #admit(peerId: string, stream: Carrier, accept: SubscriberLinkDeps['accept']): void {
    if (this.#stopping.signal.aborted) return stream.close()
    this.#subscribers.get(peerId)?.wire.close()
    const link: SubscriberLink = new SubscriberLink(peerId, stream, {
      uplink: this.#uplink,
      lanes: this.#lanes,
      accept,
      onSent: this.#counter(peerId, 'sentBytes'),
      onClosed: (error, faulty) => {
        if (this.#subscribers.get(peerId) === link) this.#subscribers.delete(peerId)
        if (faulty) this.#reportFault(peerId, error)
      },
    })
    this.#subscribers.set(peerId, link)
  }

  #reportFault(peerId: string, error: unknown): void {
    this.#log.warn({ peer: peerId }, `dropped a peer that broke the piece protocol: ${messageOf(error)}`)
  }

  #counter(peerId: string, direction: keyof Traffic): (bytes: number) => void {
    const traffic = this.#traffic.get(peerId) ?? { sentBytes: 0, receivedBytes: 0 }
    this.#traffic.set(peerId, traffic)
    return (bytes) => {
      traffic[direction] += bytes
      this.total[direction] += bytes
    }
  }
}
