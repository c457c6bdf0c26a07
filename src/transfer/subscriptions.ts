import type { Logger } from 'pino'
import { messageOf } from '../base/errors.ts'
import { RangeSet } from '../base/range-set.ts'
import { Scope } from '../base/scope.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { Mesh, Peer } from '../mesh/mesh.ts'
import type { Volume } from '../store/volume.ts'
import type { Failure } from '../swarm/demands.ts'
import type { Download, DownloadOptions } from '../swarm/download.ts'
import { peerOf, pieceOf, type SourceId } from '../swarm/source-id.ts'
import type { Swarm } from '../swarm/swarm.ts'
import type { Contacts } from './contacts.ts'
import type { Links } from './link/links.ts'
import { Search, type SearchTarget } from './search.ts'
import { type Subject, subjectOf } from './subject.ts'
import { Subscription } from './subscription.ts'

export interface SourcesDeps {
  mesh: Mesh
  links: Links
  contacts: Contacts
  log: Logger
  volume: Volume
  swarm: Swarm
}

/** From this many missing blocks on, a lane repays its handshake. */
const BULK_BLOCKS = 64

/** Opens a swarm's download, and joins it to its subscriptions and its search for as long as it lasts. */
export class Subscriptions {
  readonly download: Download
  readonly #deps: SourcesDeps
  readonly #subject: Subject
  readonly #subscriptions = new Map<SourceId, Subscription>()
  #isBulk = false

  constructor(deps: SourcesDeps, options: SearchTarget & Omit<DownloadOptions, 'blockCount'>) {
    const { mesh, links, volume, swarm } = deps
    const life = new Scope([])
    const onPeer = ({ id }: Peer) => this.download.met(id)
    this.#deps = deps
    this.#subject = subjectOf(options)
    this.download = swarm.openDownload(
      {
        peers: () => mesh.peers().map(({ id }) => id),
        distanceTo: (peer) => links.distanceTo(peer),
        allowance: () => Math.max(0, Math.ceil(links.downloadLimit.available / BLOCK_SIZE)),
        diskIsBehind: () => volume.isDiskBehind,
        sizeOf: (blocks) => volume.layout.sizeOfBlocks(blocks),
        subscribe: (source) => this.#subscribe(source),
        unsubscribe: (source) => this.#take(source)?.close(),
        expel: (source) => this.#take(source)?.expel(),
        tell: (source, message) => this.#subscriptions.get(source)?.tell(deps.contacts.enclose(message)),
        request: (source, blocks, urgent) =>
          this.#subscriptions.get(source)?.request(blocks.clone(), { urgent, bulk: this.#isBulk }),
        cancel: (source, blocks) => this.#subscriptions.get(source)?.cancel(blocks.clone()),
        search: () => search.start(),
        leaveSilentLane: (peer, silentMs) => links.leaveSilentLane(peer, silentMs),
        end: () => {
          mesh.off('peer', onPeer)
          life.abort()
        },
      },
      { ...options, blockCount: volume.layout.blockCount },
      performance.now(),
    )
    const search = this.#searchFor(options, life.signal)
    mesh.on('peer', onPeer)
  }

  /** Resolves once `blocks` are held, with the reason if they cannot be. */
  demand(blocks: RangeSet, { signal, waitMs }: { signal: AbortSignal; waitMs?: number }): Promise<Failure | undefined> {
    this.#isBulk ||= blocks.minus(this.#deps.volume.held).size >= BULK_BLOCKS
    return new Promise((resolve, reject) => {
      const settle = (failure?: Failure) => {
        signal.removeEventListener('abort', onAbort)
        resolve(failure)
      }
      const demand = { blocks, waitMs, settle }
      const onAbort = () => {
        this.download.release(demand, performance.now())
        reject(signal.reason)
      }
      signal.addEventListener('abort', onAbort)
      this.download.demand(demand, performance.now())
    })
  }

  #searchFor(target: SearchTarget, signal: AbortSignal): Search {
    const { download } = this
    const { contacts, volume } = this.#deps
    const pieceAt = (index: number) => ({ index, blocks: new RangeSet([volume.layout.blocksOfPiece(index)]) })
    return new Search(
      {
        ...this.#deps,
        unavailable: () => download.unavailable(),
        starving: () => download.starving,
        found: (holder, piece) => {
          contacts.note(holder)
          if (!download.ended)
            download.found(holder.id, piece === undefined ? piece : pieceAt(piece), performance.now())
        },
        blocked: (error) => download.blocked(messageOf(error)),
        exhausted: () => download.ended || download.exhausted(performance.now()),
      },
      target,
      signal,
    )
  }

  #subscribe(source: SourceId): void {
    const { contacts, volume, swarm } = this.#deps
    const { download } = this
    const piece = pieceOf(source)
    const subject =
      piece === undefined
        ? this.#subject
        : { id: volume.pieceId(piece), firstBlock: volume.layout.blocksOfPiece(piece)[0] }
    const subscription = new Subscription(
      this.#deps,
      { contact: contacts.of(peerOf(source)), subject },
      {
        told: (control) => {
          const message = contacts.unwrap(control)
          if (message) download.heard(source, message, performance.now())
        },
        arrived: (blocks, unasked) => {
          if (!blocks.isEmpty) download.arrived(source, blocks, performance.now())
          if (!unasked.isEmpty) swarm.gained(unasked, performance.now())
        },
        rejected: (block) => download.rejected(source, block, performance.now()),
        closed: (why) => {
          this.#subscriptions.delete(source)
          download.closed(source, why, performance.now())
        },
      },
    )
    this.#take(source)?.close()
    this.#subscriptions.set(source, subscription)
  }

  #take(source: SourceId): Subscription | undefined {
    const subscription = this.#subscriptions.get(source)
    this.#subscriptions.delete(source)
    return subscription
  }
}
