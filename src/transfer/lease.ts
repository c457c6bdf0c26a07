import type { Fetched } from '../api/types.ts'
import type { RangeSet } from '../base/range-set.ts'
import type { Layout } from '../content/layout.ts'
import type { Entry, FileEntry, Manifest } from '../content/manifest.ts'
import type { Copy } from '../store/copy.ts'
import type { Space } from '../store/space.ts'
import { textPath } from '../store/text-path.ts'
import { makeView } from '../store/views.ts'
import type { FetchOptions } from './fetch.ts'
import { type ReadDeps, readRange } from './read-range.ts'
import { type Report, Reporter } from './reporter.ts'

export interface LeaseDeps extends ReadDeps {
  copy: Copy
  space: Space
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
    this.folder = deps.copy.folder.path
    this.release = deps.release
  }

  /** Where the store keeps all of it, or a tree of just `entries`. They must have been fetched. */
  async placeOf(entries = this.manifest.entries): Promise<Pick<Fetched, 'path' | 'pathBytes'>> {
    const { space, copy, content } = this.#deps
    const isAll = entries.length === this.manifest.entries.length
    return textPath(copy.folder, isAll ? content.tree.root : await makeView(space, copy, content, entries))
  }

  /** For a caller that hands the files to others: returns once any change to them would show. */
  leaveTick(): Promise<void> {
    return this.#deps.content.tree.stamps.leaveTick()
  }

  hashesOf(piece: number): Buffer | undefined {
    return this.#deps.content.volume.hashesOf(piece)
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
