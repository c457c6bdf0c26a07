import type { Layout } from '../../content/layout.ts'
import type { Entry, FileEntry, Manifest } from '../../content/manifest.ts'
import type { RangeSet } from '../../content/range-set.ts'
import { rawToText } from '../../content/raw-path.ts'
import type { Copy } from '../../store/copy.ts'
import type { RealFiles } from '../../store/real-files.ts'
import type { FetchOptions } from './fetch.ts'
import { type ReadDeps, readRange } from './read-range.ts'
import { type Report, Reporter } from './reporter.ts'

export interface LeaseDeps extends ReadDeps {
  copy: Copy
  files: RealFiles
  save(): Promise<void>
  release: () => void
}

export interface LeaseFetchOptions {
  /** From `selectEntries`. With neither this nor `blocks`, everything is wanted. */
  entries?: Entry[]
  blocks?: RangeSet
  check: FetchOptions['check']
  /** Return only once it would survive a power cut. */
  durable?: boolean
  signal: AbortSignal
  waitMs?: number
  onProgress?: (report: Report) => void
}

/** A hold on one broadcast whose manifest is here. Until it is released, its copy is not evicted. */
export class Lease {
  readonly manifest: Manifest
  readonly layout: Layout
  readonly folder: string
  readonly release: () => void
  readonly #deps: LeaseDeps

  constructor(deps: LeaseDeps) {
    this.#deps = deps
    this.manifest = deps.content.manifest
    this.layout = deps.content.volume.layout
    this.folder = deps.copy.folder
    this.release = deps.release
  }

  /** The file or directory in the store. It is whole once everything has been fetched. */
  get path(): string {
    return rawToText(this.#deps.content.volume.tree.root)
  }

  /** A path that has just these entries, which have been fetched. */
  async pathOf(entries: Entry[]): Promise<string> {
    return entries.length === this.manifest.entries.length ? this.path : rawToText(await this.#deps.files.view(entries))
  }

  async fetch(options: LeaseFetchOptions): Promise<{ fetchedBytes: number; reusedBytes: number; damaged: RangeSet }> {
    const entries = options.entries ?? (options.blocks ? undefined : this.manifest.entries)
    const blocks = options.blocks ?? this.layout.blocksOfEntries(entries ?? [])
    const fetch = this.#deps.newFetch({ ...options, blocks, entries })
    using reporter = options.onProgress && new Reporter(fetch, options.onProgress)
    await this.#deps.run(fetch, options.signal)
    reporter?.report()
    if (options.durable) await this.#deps.save()
    const { fetchedBytes, totalBytes, damaged } = fetch
    return { fetchedBytes, reusedBytes: Math.max(0, totalBytes - fetchedBytes), damaged }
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
    if (placed) yield* readRange(this.#deps, { from: placed.address + start, to: placed.address + end, signal, waitMs })
  }
}
