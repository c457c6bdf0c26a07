import { EventEmitter } from 'node:events'
import type { Progress } from '../api/types.ts'
import type { Footprint } from '../base/footprint.ts'
import { RangeSet } from '../base/range-set.ts'
import { Scope } from '../base/scope.ts'
import type { Entry } from '../content/manifest.ts'
import { copyBlocks, type LocalSource } from '../store/copy-blocks.ts'
import type { Content, Copy } from '../store/copy.ts'
import type { Space } from '../store/space.ts'
import { FOLDER, NOTHING, overheadOf, sum } from '../store/usage.ts'
import type { Volume } from '../store/volume.ts'
import type { Download } from './download.ts'

export interface FetchDeps {
  copy: Copy
  volume: Volume
  space: Space
  /** The volume's download, which is made if none is running. */
  download(): Download
  /** Only content has these: a manifest is one plain file that nothing else shares. */
  content?: Content
  planReuse?(missing: RangeSet, scope: Scope): Promise<LocalSource[]>
}

export interface FetchOptions {
  blocks: RangeSet
  /** Given when whole files are wanted, which are then left as they should be in every respect. */
  entries?: Entry[]
  /** With `hash`, all that was here before is hashed. Otherwise only those of `entries` that have changed are. */
  check: 'hash' | 'stat' | 'none'
  waitMs?: number
}

/** One caller's way from wanting some blocks to having them verified in the files. */
export class Fetch extends EventEmitter<{ advance: [] }> {
  fetchedBytes = 0
  /** It has succeeded, and will not fetch again what is lost from now on. */
  done = false
  /** What the check found. */
  readonly damaged = new RangeSet()
  readonly totalBytes: number
  readonly #deps: FetchDeps
  readonly #options: FetchOptions
  /** The first block that was here before and has yet to be checked. */
  #uncheckedFrom = 0
  #download?: Download
  #wrote = false

  constructor(deps: FetchDeps, options: FetchOptions) {
    super()
    this.#deps = deps
    this.#options = options
    this.totalBytes = deps.volume.layout.sizeOfBlocks(options.blocks)
  }

  /** Every wanted block in this set is verified and in the files. */
  get ready(): RangeSet {
    return RangeSet.of(0, Math.min(this.#uncheckedFrom, this.#options.blocks.end)).deleteAll(this.#unwritten)
  }

  get progress(): Progress {
    return {
      heldBytes: this.totalBytes - this.#missingBytes(),
      totalBytes: this.totalBytes,
      bytesPerSecond: Math.round(this.#download?.bytesPerSecond ?? 0),
      sources: this.#download?.sources ?? 0,
    }
  }

  async run(signals: AbortSignal[]): Promise<void> {
    const { copy, volume, space, content } = this.#deps
    const { entries, blocks, check } = this.#options
    using scope = new Scope(signals)
    const { signal } = scope
    const onWritten = () => this.emit('advance')
    const onFailed = (error: unknown) => scope.abort(error)
    const onChecked = (block: number) => this.#checkedUpTo(block)
    volume.on('written', onWritten).on('failed', onFailed)
    scope.defer(() => volume.off('written', onWritten).off('failed', onFailed))
    try {
      if (content && entries) {
        const scan = { all: check === 'hash', signal, onChecked }
        await content.files.mend(entries, scan, (damaged) => this.#fill(damaged, scope))
      } else {
        await content?.files.reclaim(blocks, signal)
        // A ctime cannot tell a write that came during one of the store's own, and here nobody waits for a stamp.
        const missing = this.#missing
        scope.defer(() => content?.files.distrust(missing))
        await this.#fill(check === 'hash' ? await volume.check(blocks, { signal, onChecked }) : new RangeSet(), scope)
      }
      this.done = true
      this.emit('advance')
    } catch (error) {
      scope.abort(error)
      throw space.explain(scope.signal.reason, this.#need())
    } finally {
      if (this.#wrote) copy.count()
    }
  }

  /** Gets all the wanted blocks that are not in the files. */
  async #fill(damaged: RangeSet, scope: Scope): Promise<void> {
    const { copy, volume, space, content } = this.#deps
    this.damaged.addAll(damaged)
    this.#checkedUpTo(Infinity)
    if (!this.#missing.isEmpty) {
      this.#wrote = true
      scope.defer(await space.claim(volume, () => this.#need()))
      scope.signal.throwIfAborted()
      if (content) await content.files.directories.tidy()
      else copy.folder.make()
      await this.#reuse(scope)
    }
    while (!this.#unwritten.isEmpty) {
      await this.#demand(this.#options.blocks, scope.signal)
      await volume.flush()
    }
    scope.signal.throwIfAborted()
  }

  get #missing(): RangeSet {
    return this.#options.blocks.minus(this.#deps.volume.held)
  }

  get #unwritten(): RangeSet {
    return this.#options.blocks.minus(this.#deps.volume.holdings.written)
  }

  #missingBytes(): number {
    return this.#deps.volume.layout.sizeOfBlocks(this.#missing)
  }

  #need(): Footprint {
    const { volume, content } = this.#deps
    const bytes = { bytes: this.#missingBytes(), inodes: 0 }
    const atFirst = volume.held.isEmpty ? (content?.skeleton ?? FOLDER) : NOTHING
    return sum(bytes, overheadOf(volume.layout, this.#missing), atFirst)
  }

  #checkedUpTo(block: number): void {
    this.#uncheckedFrom = block
    this.emit('advance')
  }

  /** Copies what this machine has already, while the network brings the rest. */
  async #reuse(scope: Scope): Promise<void> {
    const plan = (await this.#deps.planReuse?.(this.#missing, scope)) ?? []
    if (plan.length === 0) return
    const remote = this.#missing
    for (const { blocks } of plan) remote.deleteAll(blocks)
    const copyAll = async () => {
      for (const source of plan) await copyBlocks(source, this.#deps.volume, scope.signal)
    }
    await Promise.all([copyAll(), this.#demand(remote, scope.signal)])
  }

  async #demand(blocks: RangeSet, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted()
    if (blocks.minus(this.#deps.volume.held).isEmpty) return
    const download = (this.#download = this.#deps.download())
    const count = (index: number, bytes: number) => (this.fetchedBytes += blocks.has(index) ? bytes : 0)
    download.on('block', count)
    await download.demand(blocks, { signal, waitMs: this.#options.waitMs }).finally(() => download.off('block', count))
  }
}
