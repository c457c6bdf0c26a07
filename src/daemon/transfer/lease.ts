import { once } from 'node:events'
import type { Progress } from '../../api/types.ts'
import { BcastdError } from '../../content/errors.ts'
import type { Layout } from '../../content/layout.ts'
import { BLOCK_SIZE } from '../../content/limits.ts'
import type { Entry, FileEntry, Manifest } from '../../content/manifest.ts'
import { RangeSet } from '../../content/range-set.ts'
import { rawToText } from '../../content/raw-path.ts'
import { Scope } from '../../content/scope.ts'
import type { Content, Copy } from '../../store/copy.ts'
import type { RealFiles } from '../../store/real-files.ts'
import { RUN_BLOCKS } from '../../store/volume.ts'
import type { Fetch, FetchOptions } from './fetch.ts'

export interface LeaseDeps {
  copy: Copy
  content: Content
  files: RealFiles
  newFetch(options: FetchOptions): Fetch
  /** Aborted, with the reason, if the broadcast is destroyed or the node stops. */
  ended: AbortSignal
  /** Runs a fetch, so that its progress can be seen from outside. */
  run(fetch: Fetch, signal: AbortSignal): Promise<void>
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
  onProgress?(progress: Progress & { readyBelow: number }): void
}

const PROGRESS_MS = 100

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
    const report = () => options.onProgress?.({ ...fetch.progress, readyBelow: fetch.readyBelow })
    const reporter = setInterval(report, PROGRESS_MS)
    await this.#deps.run(fetch, options.signal).finally(() => clearInterval(reporter))
    report()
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
    if (!placed || start >= end) return
    const [from, to] = [placed.address + start, placed.address + end]
    const blocks = new RangeSet([this.layout.blocksOfFile(placed, start, end)])
    const fetch = this.#deps.newFetch({ blocks, check: 'hash', waitMs })
    using scope = new Scope([signal, this.#deps.ended])
    scope.defer(() => scope.abort())
    this.#deps.run(fetch, scope.signal).catch((error: unknown) => scope.abort(error))

    for (let block = blocks.next(); block < blocks.end;) {
      while (fetch.readyBelow <= block)
        await once(fetch, 'advance', { signal: scope.signal }).catch(() => scope.signal.throwIfAborted())
      scope.signal.throwIfAborted()
      const next = Math.min(fetch.readyBelow, block + RUN_BLOCKS)
      const bytes = await this.#readRun(block, next)
      yield bytes.subarray(Math.max(0, from - block * BLOCK_SIZE), to - block * BLOCK_SIZE)
      block = next
    }
  }

  async #readRun(start: number, end: number): Promise<Buffer> {
    const { volume } = this.#deps.content
    const bytes = Buffer.allocUnsafe(this.layout.sizeOfBlocks([[start, end]]))
    const blocks = Array.from({ length: end - start }, (_, index) =>
      bytes.subarray(index * BLOCK_SIZE, (index + 1) * BLOCK_SIZE),
    )
    await volume.read(start, blocks)
    if (!volume.held.covers(start, end))
      throw new BcastdError('failed', 'the copy in the store was lost while it was being read')
    return bytes
  }
}
