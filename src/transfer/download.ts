import { EventEmitter } from 'node:events'
import type { Logger } from 'pino'
import prettyMs from 'pretty-ms'
import { BcastdError, messageOf } from '../base/errors.ts'
import { RangeSet } from '../base/range-set.ts'
import { Scope } from '../base/scope.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import { pieceNameOf } from '../content/reference.ts'
import type { Peer } from '../mesh/mesh.ts'
import { TICK_MS } from '../swarm/messages.ts'
import { Feeds, type FeedsDeps, peerOf } from './feeds.ts'
import { Search, type SearchTarget } from './search.ts'
import type { Seeds } from './seeds.ts'

export type DownloadDeps = Omit<FeedsDeps, 'search' | 'onBlock'> & { seeds: Seeds; log: Logger; onEnd(): void }

export interface DownloadOptions extends SearchTarget {
  stallTimeoutMs: number
}

interface Demand {
  blocks: RangeSet
  missing: RangeSet
  /** Until then, having no holder is no failure. */
  patientUntil: number
  settle(error?: unknown): void
}

/** What a reader that joins a running download may have ahead of the others. */
const URGENT_BLOCKS = 256
/** With nobody holding what is missing, a fetch that never got going fails this soon. */
const HOPELESS_MS = 1500
/** A lane that a firewall has forgotten gives no error, only silence. */
const SILENT_LANE_MS = 5000

/** Fetches what its callers together want of one volume. It ends when the last of them is satisfied or has left. */
export class Download extends EventEmitter<{ block: [index: number, bytes: number] }> {
  bytesPerSecond = 0
  readonly #deps: DownloadDeps
  readonly #options: DownloadOptions
  readonly #feeds: Feeds
  readonly #demands = new Set<Demand>()
  readonly #life = new Scope([])
  #urgent = new RangeSet()
  #bytes = 0
  #bytesAtTick = 0
  #tickedAt = performance.now()
  #quietMs = 0

  constructor(deps: DownloadDeps, options: DownloadOptions) {
    super()
    this.setMaxListeners(0)
    this.#deps = deps
    this.#options = options
    const search = new Search(
      {
        ...deps,
        unavailable: () => this.#feeds.fetcher.unavailable(),
        starving: () => this.#quietMs > TICK_MS && !this.#feeds.fetcher.unavailable().isEmpty,
        found: (holder, piece) => this.#feeds.rescue(holder, piece),
        blocked: (error) => (this.#feeds.obstacle = messageOf(error)),
        exhausted: () => this.#giveUpIfHopeless(),
      },
      options,
      this.#life.signal,
    )
    const onBlock = (index: number, bytes: number) => {
      this.#bytes += bytes
      this.emit('block', index, bytes)
    }
    this.#feeds = new Feeds({ ...deps, search: () => search.start(), onBlock }, this.#subject)
  }

  get sources(): number {
    return this.#feeds.activeCount
  }

  /** Resolves once `blocks`, of which some are missing, are held. */
  demand(blocks: RangeSet, { signal, waitMs = 0 }: { signal: AbortSignal; waitMs?: number }): Promise<void> {
    return new Promise((resolve, reject) => {
      const onAbort = () => demand.settle(signal.reason)
      const demand: Demand = {
        blocks,
        missing: blocks.minus(this.#deps.volume.held),
        patientUntil: performance.now() + waitMs,
        settle: (error) => {
          signal.removeEventListener('abort', onAbort)
          this.#demands.delete(demand)
          if (error === undefined) resolve()
          else reject(error)
          if (this.#demands.size > 0) this.#updateNeed()
          else this.#end()
        },
      }
      const first = demand.missing.next()
      if (this.#feeds.fetcher.need.next() < first)
        this.#urgent.addAll(demand.missing.intersect(RangeSet.of(first, first + URGENT_BLOCKS)))
      signal.addEventListener('abort', onAbort)
      this.#demands.add(demand)
      this.#updateNeed()
      if (this.#demands.size === 1) this.#begin()
    })
  }

  get #subject() {
    return { id: this.#options.digest, firstBlock: this.#options.manifest ? 0 : undefined }
  }

  #begin(): void {
    const { mesh, volume, seeds } = this.#deps
    const { seeker } = this.#feeds
    const { publisher } = this.#options
    const onHeld = (block: number) => this.#gained(block, block + 1)
    const onPiece = (piece: number) => {
      this.#feeds.finishPiece(piece)
      // A publish of the same content brings whole pieces, with no word of their blocks.
      this.#gained(...volume.layout.blocksOfPiece(piece))
    }
    const onLost = () => {
      for (const demand of this.#demands) demand.missing = demand.blocks.minus(volume.held)
      this.#updateNeed()
    }
    const onWritten = () => this.#feeds.fetcher.resume(performance.now())
    const onPeer = ({ id }: Peer) => seeker.meet(id)
    const ticker = setInterval(() => this.#tick(), TICK_MS)
    const { subscribers, leave } = seeds.join(this.#subject, (peerId) => seeker.greet(peerId, performance.now()))
    volume.on('held', onHeld).on('piece', onPiece).on('lost', onLost).on('written', onWritten)
    mesh.on('peer', onPeer)
    this.#life.defer(() => {
      clearInterval(ticker)
      volume.off('held', onHeld).off('piece', onPiece).off('lost', onLost).off('written', onWritten)
      mesh.off('peer', onPeer)
      leave()
    })
    for (const peerId of subscribers) seeker.greet(peerId, performance.now())
    const peers = mesh.peers().map(({ id }) => id)
    seeker.start(peers, mesh.peer(publisher)?.id, performance.now())
  }

  #end(): void {
    this.#life.abort()
    this.#life[Symbol.dispose]()
    this.#feeds.close()
    this.#deps.onEnd()
  }

  #gained(start: number, end: number): void {
    this.#quietMs = 0
    this.#feeds.fetcher.gained(start, end)
    for (const demand of this.#demands) if (demand.missing.delete(start, end).isEmpty) demand.settle()
  }

  #updateNeed(): void {
    const need = new RangeSet()
    for (const { missing } of this.#demands) need.addAll(missing)
    this.#urgent = this.#urgent.intersect(need)
    this.#feeds.fetcher.want(need.minus(this.#deps.volume.held), this.#urgent, performance.now())
  }

  #tick(): void {
    const now = performance.now()
    const elapsed = now - this.#tickedAt
    this.bytesPerSecond +=
      Math.min(1, elapsed / 500) * (((this.#bytes - this.#bytesAtTick) * 1000) / elapsed - this.bytesPerSecond)
    this.#tickedAt = now
    this.#bytesAtTick = this.#bytes
    // Time during which this process stood still, or other downloads used up its rate cap, is not the sources' fault.
    const { fetcher } = this.#feeds
    const heldBack = this.#deps.downloadLimit.available < BLOCK_SIZE && fetcher.unavailable().isEmpty
    if (!heldBack) this.#quietMs += Math.min(elapsed, 10 * TICK_MS)
    fetcher.tick(now)
    this.#feeds.seeker.tick(now)
    const { stallTimeoutMs } = this.#options
    const silenceMs = Math.min(SILENT_LANE_MS, stallTimeoutMs / 3)
    for (const { id, late, answered } of this.#quietMs > silenceMs ? fetcher.sources.values() : [])
      if (late || !answered) this.#deps.links.leaveSilentLane(peerOf(id), silenceMs)
    if (this.#quietMs > stallTimeoutMs) this.#fail(`nothing has arrived for ${prettyMs(stallTimeoutMs)}`)
  }

  /** A holder that vanished in the middle of a transfer may be restarting, and gets the whole stall timeout. */
  #giveUpIfHopeless(): void {
    if (this.#quietMs < HOPELESS_MS) return
    if (this.#feeds.sawDamage) this.#fail('the only copy that can be reached is damaged')
    else if (this.#bytes === 0) this.#fail('no live node holds it')
  }

  #fail(reason: string): void {
    const { obstacle } = this.#feeds
    for (const demand of this.#demands) {
      if (performance.now() < demand.patientUntil) continue
      const message = `cannot fetch ${this.#describe(demand.missing)}: ${reason}${obstacle ? ` (${obstacle})` : ''}`
      demand.settle(
        new BcastdError('unreachable', `${message}; "bcastd where ${this.#options.name}" shows who held it`),
      )
    }
  }

  #describe(missing: RangeSet): string {
    const { name, manifest } = this.#options
    if (manifest) return `the manifest of ${name}`
    const pieces = [...new Set(Array.from(this.#deps.volume.layout.splitByPiece(missing), ({ piece }) => piece))]
    const named = pieces.slice(0, 3).map((piece) => pieceNameOf(name, piece))
    return named.join(', ') + (pieces.length > named.length ? ` and ${pieces.length - named.length} more pieces` : '')
  }
}
