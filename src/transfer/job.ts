import { setMaxListeners } from 'node:events'
import prettyMs from 'pretty-ms'
import type { Progress } from '../api/types.ts'
import { BcastdError } from '../base/errors.ts'
import type { RangeSet } from '../base/range-set.ts'
import type { Scope } from '../base/scope.ts'
import { showSize } from '../base/sizes.ts'
import { pieceNameOf } from '../content/reference.ts'
import type { LocalSource } from '../store/copy-blocks.ts'
import type { Content, Copy } from '../store/copy.ts'
import type { Store } from '../store/store.ts'
import type { Volume } from '../store/volume.ts'
import { Download, type DownloadDeps } from './download.ts'
import { Fetch } from './fetch.ts'
import { Lease } from './lease.ts'
import { PeerHashes } from './peer-hashes.ts'
import { planReuse } from './reuse.ts'

/** What a transfer needs to know of a broadcast's record. */
export interface Wanted {
  name: string
  digest: string
  manifestSize: number
  publisher: string
}

export interface JobDeps extends Omit<DownloadDeps, 'volume' | 'onEnd'> {
  store: Store
  stallTimeoutMs: number
  relativesOf(copy: Copy, content: Content): Copy[]
}

/** All that this node's callers are doing with one digest at the moment. They share its downloads. */
export class Job {
  /** The callers that are opening it or hold a lease. */
  readonly users = new Set<object>()
  readonly #deps: JobDeps
  readonly #broadcast: Wanted
  readonly #copy: Copy
  readonly #ending = new AbortController()
  readonly #downloads = new Map<Volume, Download>()
  readonly #fetches = new Set<Fetch>()
  #logged: boolean

  constructor(deps: JobDeps, broadcast: Wanted, copy: Copy) {
    this.#deps = deps
    this.#broadcast = broadcast
    this.#copy = copy
    this.#logged = copy.complete
    setMaxListeners(0, this.#ending.signal)
  }

  /** Of the largest fetch under way. */
  get progress(): Progress | undefined {
    return [...this.#fetches].sort((a, b) => b.totalBytes - a.totalBytes)[0]?.progress
  }

  abort(reason: unknown): void {
    this.#ending.abort(reason)
  }

  async open({ signal, waitMs }: { signal: AbortSignal; waitMs?: number }, release: () => void): Promise<Lease> {
    const { store } = this.#deps
    const copy = this.#copy
    const ended = this.#ending.signal
    copy.recheckManifest()
    let content = copy.content()
    while (!content) {
      ended.throwIfAborted()
      const volume = copy.manifestVolume
      const deps = { copy, volume, space: store.space, download: () => this.#downloadOf(volume) }
      await new Fetch(deps, { blocks: volume.layout.allBlocks, check: 'none', waitMs }).run([signal, ended])
      content = copy.content()
    }
    return this.#leaseOf(content, release)
  }

  #leaseOf(content: Content, release: () => void): Lease {
    const { store } = this.#deps
    const { volume } = content
    const copy = this.#copy
    const deps = {
      copy,
      content,
      volume,
      space: store.space,
      download: () => this.#downloadOf(volume),
      planReuse: (missing: RangeSet, scope: Scope) => this.#planReuse(content, missing, scope),
    }
    return new Lease({
      copy,
      content,
      space: store.space,
      release,
      ended: this.#ending.signal,
      newFetch: (options) => new Fetch(deps, options),
      run: (fetch, signal) => this.#run(fetch, signal),
      save: () => store.copies.save(copy),
    })
  }

  async #run(fetch: Fetch, signal: AbortSignal): Promise<void> {
    const began = performance.now()
    this.#fetches.add(fetch)
    try {
      await fetch.run([signal, this.#ending.signal])
    } catch (error) {
      if (fetch.damaged.isEmpty || !(error instanceof BcastdError) || error.code !== 'unreachable') throw error
      throw new BcastdError(error.code, `this node's copy is damaged, and it ${error.message}`, { cause: error })
    } finally {
      this.#fetches.delete(fetch)
    }
    const { name } = this.#broadcast
    const { fetchedBytes, totalBytes, damaged } = fetch
    if (!damaged.isEmpty) this.#deps.log.warn({ name, blocks: damaged.size }, `repaired damage to ${name} in the store`)
    if (this.#logged || (fetchedBytes === 0 && !this.#copy.complete)) return
    this.#logged = this.#copy.complete
    const ms = Math.round(performance.now() - began)
    const what = `${this.#copy.complete ? '' : 'part of '}${name} (${showSize(totalBytes)})`
    this.#deps.log.info({ name, fetchedBytes, ms }, `fetched ${what} in ${prettyMs(ms)}`)
  }

  #downloadOf(volume: Volume): Download {
    const running = this.#downloads.get(volume)
    if (running) return running
    const { log, stallTimeoutMs } = this.#deps
    const manifest = volume === this.#copy.manifestVolume
    const logPiece = (piece: number) => manifest || log.debug(`fetched ${pieceNameOf(this.#broadcast.name, piece)}`)
    const onEnd = () => {
      this.#downloads.delete(volume)
      // The last piece is announced just after the block that ends the download.
      queueMicrotask(() => volume.off('piece', logPiece))
    }
    const download = new Download({ ...this.#deps, volume, onEnd }, { ...this.#broadcast, manifest, stallTimeoutMs })
    volume.on('piece', logPiece)
    this.#downloads.set(volume, download)
    return download
  }

  #planReuse(content: Content, missing: RangeSet, scope: Scope): Promise<LocalSource[]> {
    const { store, mesh } = this.#deps
    const hashes = new PeerHashes({ mesh, volume: content.volume }, this.#broadcast.publisher)
    const held = new Set<Copy>()
    const hold = (copy: Copy) => {
      if (!held.has(copy)) scope.defer(copy.retain())
      held.add(copy)
    }
    const relatives = () => this.#deps.relativesOf(this.#copy, content)
    return planReuse(
      { store, relatives, hold, learnHashes: (pieces) => hashes.learn(pieces, scope.signal) },
      content,
      missing,
    )
  }
}
