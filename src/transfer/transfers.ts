import type { Logger } from 'pino'
import type { Progress } from '../api/types.ts'
import { BcastdError } from '../base/errors.ts'
import { RateLimit } from '../blocks/rate-limit.ts'
import { MIB } from '../content/limits.ts'
import type { Kind } from '../content/manifest.ts'
import { rawToText } from '../content/raw-path.ts'
import type { Mesh } from '../mesh/mesh.ts'
import type { Settings } from '../settings/settings.ts'
import type { Content, Copy } from '../store/copy.ts'
import type { Store } from '../store/store.ts'
import { Job, type JobDeps, type Wanted } from './job.ts'
import type { Lease } from './lease.ts'
import { Links } from './link/links.ts'
import { answerQueries } from './queries.ts'
import { Repairs } from './repairs.ts'
import { Seeds } from './seeds.ts'
import { type Verdict, verify } from './verify.ts'

export type { Lease }

export interface TransfersDeps {
  mesh: Mesh
  store: Store
  log: Logger
  /** The live broadcasts of that file name and kind, newest first. */
  namesLike(filename: string, kind: Kind): Wanted[]
  named(digest: string): Wanted[]
}

export type TransferSettings = Pick<Settings, 'zone' | 'lane' | 'limit' | 'stallTimeoutMs'>

/** How many earlier copies are searched for blocks, among those of the same name and those of about the same size. */
const RELATIVES = 2
const BULK_BYTES = MIB
/** Long enough for the neighbours to finish too. */
const BUSY_MS = 1500

/** Moves blocks between this node's store and its peers'. */
export class Transfers {
  readonly #deps: TransfersDeps
  readonly #jobDeps: JobDeps
  readonly #links: Links
  readonly #repairs: Repairs
  readonly #jobs = new Map<string, Job>()
  readonly #stopping = new AbortController()
  #lastBulk = { bytes: 0, at: -Infinity }

  constructor(deps: TransfersDeps, { zone, lane, limit, stallTimeoutMs }: TransferSettings) {
    const { mesh, store, log } = deps
    const isForeign = (peerId: string) => zone !== undefined && (mesh.peer(peerId)?.zone ?? zone) !== zone
    const open = (broadcast: Wanted, signal: AbortSignal) => this.open(broadcast, { signal })
    this.#deps = deps
    this.#repairs = new Repairs({ log, open, named: (digest) => deps.named(digest) }, this.#stopping.signal)
    const seeds = new Seeds({ mesh, store, isForeign, inspect: (view, block) => this.#repairs.inspect(view, block) })
    const links = new Links(
      { mesh, log, accept: (...args) => seeds.accept(...args) },
      { lane, uploadLimit: limit.upload },
    )
    const relativesOf = (copy: Copy, content: Content) => this.#relativesOf(copy, content)
    this.#links = links
    this.#jobDeps = {
      mesh,
      store,
      log,
      links,
      seeds,
      isForeign,
      relativesOf,
      stallTimeoutMs,
      downloadLimit: new RateLimit(limit.download),
    }
    store.on('replaced', () => {
      const reason = new BcastdError('failed', "the store's directory was removed or replaced meanwhile: try again")
      for (const digest of this.#jobs.keys()) this.abort(digest, reason)
    })
    // Each running download listens for new peers.
    mesh.setMaxListeners(0)
    answerQueries(mesh, store, (copy) => this.#repairs.restoreManifest(copy))
  }

  async start(): Promise<{ lanePort?: number }> {
    return { lanePort: await this.#links.start() }
  }

  async stop(): Promise<void> {
    this.#stopping.abort(new BcastdError('closed', 'the daemon is stopping: start it and try again'))
    for (const job of this.#jobs.values()) job.abort(this.#stopping.signal.reason)
    this.#links.stop()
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

  traffic(peerId: string): ReturnType<Links['trafficWith']> {
    return this.#links.trafficWith(peerId)
  }

  progress(digest: string): Progress | undefined {
    return this.#jobs.get(digest)?.progress
  }

  /** Ends every fetch and read of a digest with `reason`. */
  abort(digest: string, reason: BcastdError): void {
    this.#jobs.get(digest)?.abort(reason)
    this.#jobs.delete(digest)
  }

  /** Fetches the manifest if it is not here. */
  async open(broadcast: Wanted, options: { signal: AbortSignal; waitMs?: number }): Promise<Lease> {
    this.#stopping.signal.throwIfAborted()
    const { store } = this.#deps
    const { digest } = broadcast
    await store.checkInPlace()
    const { copy, release: releaseCopy } = store.copies.lease(broadcast)
    const job = this.#jobs.get(digest) ?? this.#startJob(broadcast, copy)
    const user = {}
    const release = () => {
      job.users.delete(user)
      if (job.users.size === 0 && this.#jobs.get(digest) === job) this.#jobs.delete(digest)
      releaseCopy()
    }
    job.users.add(user)
    try {
      return await job.open(options, release)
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

  #startJob(broadcast: Wanted, copy: Copy): Job {
    const job = new Job(this.#jobDeps, broadcast, copy)
    this.#jobs.set(copy.digest, job)
    return job
  }

  /** Versions of one thing tend to share a name, and failing that a size. */
  #relativesOf(copy: Copy, { manifest, volume }: Content): Copy[] {
    const { copies } = this.#deps.store
    const usable = (other?: Copy): other is Copy =>
      other !== undefined && other !== copy && other.holdings.heldBytes > 0
    const sameName = this.#deps
      .namesLike(rawToText(manifest.name), manifest.kind)
      .map(({ digest }) => copies.get(digest))
    const sameSize = [...copies.all()].filter(({ size = 0 }) => Math.abs(size - volume.layout.size) <= size / 10)
    sameSize.sort((a, b) => b.lastUse - a.lastUse)
    return [...new Set([sameName, sameSize].flatMap((group) => group.filter(usable).slice(0, RELATIVES)))]
  }
}
