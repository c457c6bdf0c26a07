// A reader takes a `Lease` here, and each thing that it wants is a `Fetch`. A fetch makes a demand of its subject's
// swarm, whose driver turns requests into jobs for the movers. The store's `Volume` records what they report.
import { EventEmitter, setMaxListeners } from 'node:events'
import type { Logger } from 'pino'
import type { Progress } from '../api/types.ts'
import { BcastdError } from '../base/errors.ts'
import type { Threads } from '../blocks/threads.ts'
import { MIB } from '../content/limits.ts'
import { pieceNameOf } from '../content/reference.ts'
import type { Settings } from '../settings/settings.ts'
import type { Content, Copy } from '../store/copy.ts'
import { Fetch } from './fetch.ts'
import { Lease, type LeaseDeps } from './lease.ts'
import type { Links } from './link/links.ts'
import { Patching, type PatchingDeps } from './patching/patching.ts'
import { answerQueries } from './queries.ts'
import { Repairs } from './repairs.ts'
import type { ReuseDeps } from './reuse.ts'
import type { Wanted } from './subject.ts'
import { Swarms, type SwarmsSettings } from './swarms.ts'
import { type Verdict, verify } from './verify.ts'

export type { Lease }

export interface TransfersDeps extends ReuseDeps, Pick<PatchingDeps, 'findPatch' | 'named'> {
  threads: Threads
  log: Logger
}

/** The readers of one digest. */
interface Readers {
  ending: AbortController
  /** Without a lease while they wait for the manifest. */
  all: Set<{ lease?: Lease }>
}

const BULK_BYTES = MIB
/** Long enough for the neighbours to finish too. */
const BUSY_MS = 1500

/** Moves blocks between this node's store and its peers'. */
export class Transfers extends EventEmitter<{ fetched: [ms: number] }> {
  readonly #deps: LeaseDeps
  readonly #links: Links
  readonly #repairs: Repairs
  readonly #readers = new Map<string, Readers>()
  readonly #stopping = new AbortController()
  #lastBulk = { bytes: 0, at: -Infinity }

  constructor(deps: TransfersDeps, settings: SwarmsSettings & Pick<Settings, 'threads'>) {
    super()
    const { mesh, store, log } = deps
    const open = (broadcast: Wanted, signal: AbortSignal) => this.open(broadcast, { signal })
    const repairs = new Repairs({ log, open, named: (digest) => deps.named(digest) }, this.#stopping.signal)
    const swarms = new Swarms({ ...deps, inspect: (view, block) => repairs.inspect(view, block) }, settings)
    const onFetched = (ms: number) => void this.emit('fetched', ms)
    this.#deps = { ...deps, onFetched, swarms, patching: new Patching({ ...deps, open }, settings) }
    this.#links = swarms.links
    this.#repairs = repairs
    store.on('replaced', () =>
      this.#abortAll(new BcastdError('failed', "the store's directory was removed or replaced meanwhile: try again")),
    )
    answerQueries(mesh, store, (copy) => repairs.restoreManifest(copy))
  }

  async start(): Promise<{ lanePort?: number }> {
    return { lanePort: await this.#links.start() }
  }

  async stop(): Promise<void> {
    this.#stopping.abort(new BcastdError('closed', 'the daemon is stopping: start it and try again'))
    this.#abortAll(this.#stopping.signal.reason as BcastdError)
    this.#deps.swarms.stop()
    await this.#repairs.settled()
  }

  /** Whether blocks have moved in bulk since a moment ago, in either direction. */
  get busy(): boolean {
    const { sentBytes, receivedBytes } = this
    const now = performance.now()
    if (sentBytes + receivedBytes - this.#lastBulk.bytes > BULK_BYTES)
      this.#lastBulk = { bytes: sentBytes + receivedBytes, at: now }
    return now - this.#lastBulk.at < BUSY_MS
  }

  get sentBytes(): number {
    return this.#links.total.sentBytes
  }

  get receivedBytes(): number {
    return this.#links.total.receivedBytes
  }

  /** What patches have weighed and saved since the node started. */
  get patched(): Patching['total'] {
    return this.#deps.patching.total
  }

  savedOn(digest: string): number {
    const copy = this.#deps.store.copies.get(digest)
    return copy ? this.#deps.patching.savedOn(copy) : 0
  }

  traffic(peerId: string): ReturnType<Links['trafficWith']> {
    return this.#links.trafficWith(peerId)
  }

  /** Of the largest fetch under way. */
  progress(digest: string): Progress | undefined {
    const all = [...(this.#readers.get(digest)?.all ?? [])].flatMap(({ lease }) => lease?.progress ?? [])
    return all.sort((a, b) => b.totalBytes - a.totalBytes)[0]
  }

  /** Ends every fetch and read of a digest with `reason`. */
  abort(digest: string, reason: BcastdError): void {
    this.#readers.get(digest)?.ending.abort(reason)
    this.#readers.delete(digest)
  }

  /** Fetches the manifest if it is not here. */
  async open(broadcast: Wanted, { signal, waitMs }: { signal: AbortSignal; waitMs?: number }): Promise<Lease> {
    const { store } = this.#deps
    const { digest } = broadcast
    await store.checkInPlace()
    this.#stopping.signal.throwIfAborted()
    const { copy, release: releaseCopy } = store.copies.lease(broadcast)
    const readers = this.#readersOf(digest)
    const reader: { lease?: Lease } = {}
    const ended = readers.ending.signal
    const release = () => {
      readers.all.delete(reader)
      if (readers.all.size === 0 && this.#readers.get(digest) === readers) this.#readers.delete(digest)
      releaseCopy()
    }
    readers.all.add(reader)
    try {
      const content = await this.#contentOf(broadcast, copy, { signals: [signal, ended], waitMs })
      return (reader.lease = new Lease(this.#deps, { broadcast, copy, content, ended, release }))
    } catch (error) {
      release()
      // Without a valid manifest there is nothing to keep.
      if (copy.size === undefined && copy.leases === 0 && !copy.removed && !copy.hasFiles) await store.remove(digest)
      throw error
    }
  }

  /** Hashes what is held of a broadcast, and fetches again what is damaged, or missing from a pinned copy. */
  verify(broadcast: Wanted, signal: AbortSignal): Promise<Verdict> {
    return verify({ store: this.#deps.store, open: () => this.open(broadcast, { signal }) }, broadcast, signal)
  }

  async #contentOf(
    broadcast: Wanted,
    copy: Copy,
    { signals, waitMs }: { signals: AbortSignal[]; waitMs?: number },
  ): Promise<Content> {
    copy.recheckManifest()
    for (;;) {
      const content = copy.content()
      if (content) return this.#logPieces(broadcast, content)
      await new Fetch(this.#deps, { broadcast, copy, blocks: copy.manifestVolume.layout.allBlocks, waitMs }).run(
        signals,
      )
    }
  }

  #logPieces({ name }: Wanted, content: Content): Content {
    const { log } = this.#deps
    if (log.isLevelEnabled('debug') && content.volume.listenerCount('fetchedPiece') === 0)
      content.volume.on('fetchedPiece', (piece) => log.debug(`fetched ${pieceNameOf(name, piece)}`))
    return content
  }

  #readersOf(digest: string): Readers {
    if (!this.#readers.has(digest)) {
      const ending = new AbortController()
      setMaxListeners(0, ending.signal)
      this.#readers.set(digest, { ending, all: new Set() })
    }
    return this.#readers.get(digest)!
  }

  #abortAll(reason: BcastdError): void {
    for (const digest of this.#readers.keys()) this.abort(digest, reason)
  }
}
