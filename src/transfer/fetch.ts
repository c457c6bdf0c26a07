import { EventEmitter } from 'node:events'
import type { Progress, Tally } from '../api/types.ts'
import type { Footprint } from '../base/footprint.ts'
import { RangeSet } from '../base/range-set.ts'
import { Scope } from '../base/scope.ts'
import type { Entry } from '../content/manifest.ts'
import type { Content, Copy } from '../store/copy.ts'
import { FOLDER, NOTHING, overheadOf, sum } from '../store/usage.ts'
import type { Volume } from '../store/volume.ts'
import type { Download } from '../swarm/download.ts'
import { explainFailure } from './failure.ts'
import type { Attempt } from './patching/attempt.ts'
import type { Patching } from './patching/patching.ts'
import { planReuse, type ReuseDeps } from './reuse.ts'
import type { Wanted } from './subject.ts'
import type { Swarms } from './swarms.ts'

export interface FetchDeps extends ReuseDeps {
  swarms: Swarms
  patching: Patching
}

export interface FetchRequest {
  broadcast: Wanted
  copy: Copy
  /** Without it, the manifest is what is fetched. */
  content?: Content
  blocks: RangeSet
  /** Given when whole files are wanted, which are then left as they should be in every respect. */
  entries?: Entry[]
  /** Hash all that was here before, and not only those of `entries` that have changed. */
  rehash?: boolean
  waitMs?: number
}

/** One reader's way from wanting some blocks to having them in the files: check, make room, patch, reuse, download, seal. */
export class Fetch extends EventEmitter<{ advance: [] }> {
  /** It has succeeded, and will not fetch again what is lost from now on. */
  done = false
  /** What the check found. */
  readonly damaged = new RangeSet()
  readonly totalBytes: number
  readonly #deps: FetchDeps
  readonly #options: FetchRequest
  readonly #volume: Volume
  /** The first block that was here before and has yet to be checked. */
  #uncheckedFrom = 0
  #download?: Download
  #downloadedBytes = 0
  readonly #attempts = new Set<Attempt>()
  #wrote = false

  constructor(deps: FetchDeps, options: FetchRequest) {
    super()
    this.#deps = deps
    this.#options = options
    this.#volume = options.content?.volume ?? options.copy.manifestVolume
    this.totalBytes = this.#volume.layout.sizeOfBlocks(options.blocks)
  }

  /** Every wanted block in this set is verified and in the files. */
  get ready(): RangeSet {
    return RangeSet.of(0, Math.min(this.#uncheckedFrom, this.#options.blocks.end)).deleteAll(this.#unwritten)
  }

  get progress(): Progress {
    const download = this.#download?.ended ? undefined : this.#download
    const attempt = [...this.#attempts].find(({ state }) => state === 'running')
    return {
      heldBytes: this.totalBytes - this.#missingBytes(),
      totalBytes: this.totalBytes,
      bytesPerSecond: Math.round((attempt ?? this.#download)?.bytesPerSecond ?? 0),
      sources: attempt?.sources ?? download?.activeSources ?? 0,
      savedBytes: this.tally.savedBytes,
    }
  }

  get tally(): Tally {
    const sumOf = (figure: 'patchBytes' | 'savedBytes') =>
      [...this.#attempts].reduce((bytes, attempt) => bytes + attempt[figure], 0)
    const patchBytes = sumOf('patchBytes')
    const fetchedBytes = this.#downloadedBytes + patchBytes
    const reusedBytes = Math.max(0, this.totalBytes - fetchedBytes)
    return { fetchedBytes, reusedBytes, patchBytes, savedBytes: Math.min(reusedBytes, sumOf('savedBytes')) }
  }

  async run(signals: AbortSignal[]): Promise<void> {
    const { copy, content, entries, blocks, rehash } = this.#options
    const volume = this.#volume
    using scope = new Scope(signals)
    const { signal } = scope
    const onChecked = (block: number) => this.#checkedUpTo(block)
    this.#watchVolume(scope)
    try {
      if (content && entries) {
        await content.files.mend(entries, { all: rehash, signal, onChecked }, (damaged) => this.#fill(damaged, scope))
      } else {
        await content?.files.reclaim(blocks, signal)
        await this.#fill(rehash ? await volume.check(blocks, { signal, onChecked }) : new RangeSet(), scope)
      }
      this.done = true
      this.emit('advance')
    } catch (error) {
      scope.abort(error)
      throw this.#deps.store.space.explain(scope.signal.reason, this.#need())
    } finally {
      if (this.#wrote) copy.count()
    }
  }

  #watchVolume(scope: Scope): void {
    const volume = this.#volume
    const onHeld = (blocks: RangeSet, isFetched: boolean) => {
      if (isFetched) this.#downloadedBytes += volume.layout.sizeOfBlocks(blocks.intersect(this.#options.blocks))
    }
    const onWritten = () => this.emit('advance')
    const onFailed = (error: unknown) => scope.abort(error)
    volume.on('held', onHeld).on('written', onWritten).on('failed', onFailed)
    scope.defer(() => volume.off('held', onHeld).off('written', onWritten).off('failed', onFailed))
  }

  /** Gets all the wanted blocks that are not in the files. */
  async #fill(damaged: RangeSet, scope: Scope): Promise<void> {
    const { broadcast, copy, content, blocks } = this.#options
    this.damaged.addAll(damaged)
    this.#checkedUpTo(Infinity)
    if (!this.#missing.isEmpty) {
      this.#wrote = true
      scope.defer(
        await this.#deps.store.space.claim(this.#volume, () => this.#need(), { isDispensable: broadcast.isPatch }),
      )
      scope.signal.throwIfAborted()
      if (content) await content.files.directories.tidy()
      else copy.folder.make()
      if (content) await this.#patch(scope.signal)
      await this.#reuse(blocks, scope)
    }
    while (!this.#unwritten.isEmpty) {
      await this.#demand(blocks, scope.signal)
      await this.#volume.flush(blocks, scope.signal)
    }
    scope.signal.throwIfAborted()
  }

  async #patch(signal: AbortSignal): Promise<void> {
    const { broadcast, copy, blocks } = this.#options
    const onAttempt = (attempt: Attempt) => void this.#attempts.add(attempt)
    const download = (some: RangeSet, scope: Scope) =>
      this.#reuse(some, scope).then(() => this.#demand(some, scope.signal))
    await this.#deps.patching.patch({
      name: broadcast.name,
      copy,
      volume: this.#volume,
      blocks,
      signal,
      download,
      onAttempt,
    })
  }

  /** Copies what this machine has already, while the network brings the rest. */
  async #reuse(wanted: RangeSet, scope: Scope): Promise<void> {
    const { content } = this.#options
    const missing = () => wanted.minus(this.#volume.held)
    const plan = content ? await planReuse(this.#deps, { ...this.#options, content, scope }, missing()) : []
    if (plan.length === 0) return
    const remote = missing()
    for (const { blocks } of plan) remote.deleteAll(blocks)
    await Promise.all([this.#volume.copyFrom(plan, scope.signal), this.#demand(remote, scope.signal)])
  }

  async #demand(blocks: RangeSet, signal: AbortSignal): Promise<void> {
    const { swarms, patching } = this.#deps
    const { broadcast, content, waitMs } = this.#options
    signal.throwIfAborted()
    if (blocks.minus(this.#volume.held).isEmpty) return
    const subscriptions = swarms.subscriptionsOf(this.#volume, { ...broadcast, manifest: !content })
    this.#download = subscriptions.download
    const [began, bytesBefore] = [performance.now(), this.#downloadedBytes]
    const failure = await subscriptions.demand(blocks, { signal, waitMs })
    const { stallTimeoutMs } = swarms
    if (failure) throw explainFailure(failure, { name: broadcast.name, layout: content?.volume.layout, stallTimeoutMs })
    patching.noteDownload(this.#downloadedBytes - bytesBefore, performance.now() - began)
  }

  get #missing(): RangeSet {
    return this.#options.blocks.minus(this.#volume.held)
  }

  get #unwritten(): RangeSet {
    return this.#options.blocks.minus(this.#volume.holdings.written)
  }

  #missingBytes(): number {
    return this.#volume.layout.sizeOfBlocks(this.#missing)
  }

  #need(): Footprint {
    const atFirst = this.#volume.held.isEmpty ? (this.#options.content?.skeleton ?? FOLDER) : NOTHING
    return sum({ bytes: this.#missingBytes(), inodes: 0 }, overheadOf(this.#volume.layout, this.#missing), atFirst)
  }

  #checkedUpTo(block: number): void {
    this.#uncheckedFrom = block
    this.emit('advance')
  }
}
