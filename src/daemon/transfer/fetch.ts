import { EventEmitter } from 'node:events'
import type { Progress } from '../../api/types.ts'
import type { Entry } from '../../content/manifest.ts'
import { RangeSet } from '../../content/range-set.ts'
import { Scope } from '../../content/scope.ts'
import { copyBlocks, type LocalSource } from '../../store/copy-blocks.ts'
import type { RealFiles } from '../../store/real-files.ts'
import type { Space } from '../../store/space.ts'
import type { Volume } from '../../store/volume.ts'
import type { Download } from './download.ts'

export interface FetchDeps {
  volume: Volume
  space: Space
  /** The volume's download, which is made if none is running. */
  download(): Download
  /** Only content has these: a manifest is one plain file that nothing else shares. */
  files?: RealFiles
  planReuse?(missing: RangeSet, scope: Scope): Promise<LocalSource[]>
}

export interface FetchOptions {
  blocks: RangeSet
  /** Given when whole files are wanted, which are then left as they should be in every respect. */
  entries?: Entry[]
  /** How to check what was here before: by hashing it all, only files that have changed, or not at all. */
  check: 'hash' | 'stat' | 'none'
  waitMs?: number
}

/** One caller's way from wanting some blocks to having them verified in the files. */
export class Fetch extends EventEmitter<{ advance: [] }> {
  fetchedBytes = 0
  /** It has succeeded, and will not fetch again what is lost from now on. */
  done = false
  /** What the check found. */
  damaged = new RangeSet()
  readonly totalBytes: number
  readonly #deps: FetchDeps
  readonly #options: FetchOptions
  /** The first block that was here before and has yet to be checked. */
  #uncheckedFrom = 0
  #download?: Download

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
    const { volume, space, files } = this.#deps
    const { entries } = this.#options
    using scope = new Scope(signals)
    const onWritten = () => this.emit('advance')
    const onFailed = (error: unknown) => scope.abort(error)
    volume.on('written', onWritten).on('failed', onFailed)
    scope.defer(() => volume.off('written', onWritten).off('failed', onFailed))
    try {
      await this.#check(scope.signal)
      if (!this.#missing.isEmpty) scope.defer(await space.claim(volume, () => this.#missingBytes()))
      scope.signal.throwIfAborted()
      if (entries || !this.#missing.isEmpty) await files?.makeDirectories()
      await this.#reuse(scope)
      while (!this.#unwritten.isEmpty) {
        await this.#demand(this.#options.blocks, scope.signal)
        await volume.flush()
      }
      scope.signal.throwIfAborted()
      if (entries) await files?.seal(entries)
      this.done = true
      this.emit('advance')
    } catch (error) {
      scope.abort(error)
      throw space.explain(scope.signal.reason, this.#missingBytes())
    }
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

  async #check(signal: AbortSignal): Promise<void> {
    const { volume, files } = this.#deps
    const { blocks, entries, check } = this.#options
    const advanceTo = (block: number) => {
      this.#uncheckedFrom = block
      this.emit('advance')
    }
    if (check !== 'none' && volume.held.firstShared(blocks)) {
      const suspects =
        check === 'stat' && entries && files ? volume.layout.blocksOfEntries(await files.changed(entries)) : blocks
      this.damaged = await volume.check(suspects, { signal, onChecked: advanceTo })
    }
    advanceTo(Infinity)
  }

  /** Copies what this machine has already, while the network brings the rest. */
  async #reuse(scope: Scope): Promise<void> {
    const plan = this.#missing.isEmpty ? [] : ((await this.#deps.planReuse?.(this.#missing, scope)) ?? [])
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
