import type { Logger } from 'pino'
import prettyMs from 'pretty-ms'
import type { Fetched, Progress, Tally } from '../api/types.ts'
import { BcastdError } from '../base/errors.ts'
import type { RangeSet } from '../base/range-set.ts'
import { showSize } from '../base/sizes.ts'
import type { Layout } from '../content/layout.ts'
import type { Entry, FileEntry, Manifest } from '../content/manifest.ts'
import type { Content, Copy } from '../store/copy.ts'
import { textPath } from '../store/text-path.ts'
import { makeView } from '../store/views.ts'
import { Fetch, type FetchDeps, type FetchRequest } from './fetch.ts'
import { type ProgressReport, ProgressReporter } from './progress-reporter.ts'
import { readRange } from './read-range.ts'
import type { Wanted } from './subject.ts'

export interface LeaseDeps extends FetchDeps {
  log: Logger
  /** A fetch has brought some of a broadcast here, and took this long. */
  onFetched: (ms: number) => void
}

export interface LeaseOptions {
  broadcast: Wanted
  copy: Copy
  content: Content
  /** Aborted, with the reason, if the broadcast is destroyed or the node stops. */
  ended: AbortSignal
  release: () => void
}

export interface LeaseFetchOptions extends Pick<FetchRequest, 'rehash' | 'waitMs'> {
  /** From `selectEntries`. With neither this nor `blocks`, everything is wanted. */
  entries?: Entry[]
  blocks?: RangeSet
  signal: AbortSignal
  onProgress?: (report: ProgressReport) => void
  /** Whether the caller reads blocks as they come. Default: yes. */
  readsAlong?: boolean
}

/** The copies whose completion has been logged, since several readers may finish one fetch together. */
const logged = new WeakSet<Copy>()

/** One reader's hold on a broadcast whose manifest is here. Until it is released, its copy is not evicted. */
export class Lease {
  readonly content: Content
  readonly manifest: Manifest
  readonly layout: Layout
  readonly folder: string
  readonly release: () => void
  readonly #deps: LeaseDeps
  readonly #options: LeaseOptions
  readonly #fetches = new Set<Fetch>()

  constructor(deps: LeaseDeps, options: LeaseOptions) {
    const { copy, content } = options
    this.#deps = deps
    this.#options = options
    this.content = content
    this.manifest = content.manifest
    this.layout = content.volume.layout
    this.folder = copy.folder.path
    this.release = options.release
  }

  /** Of each fetch under way. */
  get progress(): Progress[] {
    return Array.from(this.#fetches, ({ progress }) => progress)
  }

  async fetch(options: LeaseFetchOptions): Promise<Tally> {
    const entries = options.entries ?? (options.blocks ? undefined : this.manifest.entries)
    const blocks = options.blocks ?? this.layout.blocksOfEntries(entries ?? [])
    const fetch = new Fetch(this.#deps, { ...this.#options, ...options, blocks, entries })
    using reporter = options.onProgress && new ProgressReporter(fetch, options.onProgress, options)
    await this.#run(fetch, options.signal)
    reporter?.report()
    return fetch.tally
  }

  /** Bytes `start` up to `end` of one file, verified and in order, as soon as each is here. */
  async *read(
    file: FileEntry,
    start: number,
    end: number,
    signal: AbortSignal,
    waitMs?: number,
  ): AsyncIterable<Uint8Array> {
    const placed = this.layout.files.find(({ entry }) => entry === file)
    if (!placed) return
    const begin = (blocks: RangeSet, rehash: boolean, signal: AbortSignal) => {
      const fetch = new Fetch(this.#deps, { ...this.#options, blocks, rehash, waitMs })
      return { fetch, running: this.#run(fetch, signal) }
    }
    const { content, ended } = this.#options
    const range = { from: placed.address + start, to: placed.address + end, signals: [signal, ended] }
    yield* readRange({ volume: content.volume, begin }, range)
  }

  /** Where the store keeps all of it, or a tree of just `entries`. They must have been fetched. */
  async placeOf(entries = this.manifest.entries): Promise<Pick<Fetched, 'path' | 'pathBytes'>> {
    const { copy, content } = this.#options
    const isAll = entries.length === this.manifest.entries.length
    return textPath(
      copy.folder,
      isAll ? content.tree.root : await makeView(this.#deps.store.space, copy, content, entries),
    )
  }

  /** For a caller that hands the files to others: returns once any change to them would show. */
  leaveTick(): Promise<void> {
    return this.content.tree.stamps.leaveTick()
  }

  hashesOf(piece: number): Buffer | undefined {
    return this.content.volume.hashesOf(piece)
  }

  async #run(fetch: Fetch, signal: AbortSignal): Promise<void> {
    const { copy, ended } = this.#options
    const began = performance.now()
    const wasWhole = copy.complete
    this.#fetches.add(fetch)
    try {
      await fetch.run([signal, ended])
    } catch (error) {
      if (fetch.damaged.isEmpty || !(error instanceof BcastdError) || error.code !== 'unreachable') throw error
      throw new BcastdError(error.code, `this node's copy is damaged, and it ${error.message}`, { cause: error })
    } finally {
      this.#fetches.delete(fetch)
    }
    this.#log(fetch, Math.round(performance.now() - began), wasWhole)
  }

  #log({ tally: { fetchedBytes, savedBytes }, totalBytes, damaged }: Fetch, ms: number, wasWhole: boolean): void {
    const { log } = this.#deps
    const { broadcast, copy } = this.#options
    const { name } = broadcast
    if (!damaged.isEmpty) log.warn({ name, blocks: damaged.size }, `repaired damage to ${name} in the store`)
    if (wasWhole || logged.has(copy) || (fetchedBytes === 0 && !copy.complete)) return
    if (copy.complete) logged.add(copy)
    const what = `${copy.complete ? '' : 'part of '}${name} (${showSize(totalBytes)})`
    log.info({ name, fetchedBytes, savedBytes, ms }, `fetched ${what} in ${prettyMs(ms)}`)
    if (!broadcast.isPatch) this.#deps.onFetched(ms)
  }
}
