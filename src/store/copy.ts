import { readFileSync, statSync } from 'node:fs'
import { errnoOf } from '../content/errors.ts'
import { folderPaths } from '../content/folder.ts'
import { blocksIn, digestOf, fromHex } from '../content/hash.ts'
import { Layout } from '../content/layout.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import { decodeManifest } from '../content/manifest-codec.ts'
import type { Manifest } from '../content/manifest.ts'
import { rawFromText } from '../content/raw-path.ts'
import type { BlockCache } from './block-cache.ts'
import { Holdings } from './holdings.ts'
import type { CopyRecord } from './index.generated.ts'
import type { StoreIndex } from './store-index.ts'
import { Volume } from './volume.ts'

export type Pin = 'publisher' | 'replica' | 'path' | `follow:${string}`

export interface Content {
  manifest: Manifest
  volume: Volume
}

export interface CopyDeps {
  index: StoreIndex
  cache: BlockCache
  onVolume(copy: Copy, volume: Volume, inManifest: boolean): void
}

/** How long a manifest stays in memory after its last use. */
const LINGER_MS = 3000

/** What this node has of one digest. It costs little memory until its volumes are asked for. */
export class Copy {
  readonly digest: string
  readonly folder: string
  readonly manifestSize: number
  readonly manifestHoldings: Holdings
  readonly holdings: Holdings
  readonly pins: Set<Pin>
  size?: number
  lastUse: number
  /** Local readers and fetches, which keep it from eviction. */
  leases = 0
  removed = false
  readonly #deps: CopyDeps
  #manifestVolume?: Volume
  #content?: Content
  /** The manifest's ctime when it was last read. */
  #manifestStamp?: number
  #retainers = 0
  #unloading?: NodeJS.Timeout

  constructor(deps: CopyDeps, { digest, folder, record }: { digest: string; folder: string; record: CopyRecord }) {
    this.#deps = deps
    this.digest = digest
    this.folder = folder
    this.manifestSize = record.manifestSize
    this.manifestHoldings = new Holdings(record.manifestBlocks)
    this.holdings = new Holdings(record.contentBlocks, record.heldBytes)
    this.pins = new Set(record.pins as Pin[])
    this.size = record.size
    this.lastUse = record.lastUse
  }

  get record(): CopyRecord {
    return {
      manifestSize: this.manifestSize,
      manifestBlocks: this.manifestHoldings.synced.edges,
      contentBlocks: this.holdings.synced.edges,
      heldBytes: this.holdings.syncedBytes,
      size: this.size,
      pins: [...this.pins],
      lastUse: this.lastUse,
    }
  }

  get complete(): boolean {
    return this.#hasManifest && this.holdings.heldBytes === this.size
  }

  get usedBytes(): number {
    return this.holdings.heldBytes + (this.manifestHoldings.held.isEmpty ? 0 : this.manifestSize)
  }

  get loadedVolumes(): Volume[] {
    return [this.#manifestVolume, this.#content?.volume].filter((volume) => volume !== undefined)
  }

  /** Keeps the volumes in memory until the result is called. Whoever uses a volume across an await retains its copy. */
  retain(): () => void {
    let retained = true
    this.#retainers++
    clearTimeout(this.#unloading)
    return () => {
      if (retained && --this.#retainers === 0) this.#unloading = setTimeout(() => this.#unload(), LINGER_MS).unref()
      retained = false
    }
  }

  get manifestVolume(): Volume {
    return (this.#manifestVolume ??= this.#openVolume(true, {
      root: rawFromText(folderPaths(this.folder).manifest),
      layout: new Layout({
        entries: [{ type: 'file', path: '', size: this.manifestSize, executable: false }],
        pieceSize: blocksIn(this.manifestSize) * BLOCK_SIZE,
      }),
      pieceIds: fromHex(this.digest),
    }))
  }

  /** Undefined unless the manifest has been read and found valid before. */
  get contentVolume(): Volume | undefined {
    return this.size === undefined ? undefined : this.content()?.volume
  }

  /** Undefined until the whole manifest is here. A manifest that was damaged on disk is lost, to be fetched again. */
  content(known?: Manifest): Content | undefined {
    if (!this.#hasManifest) return undefined
    if (this.#content) return this.#content
    const bytes = known ? undefined : this.#readManifest()
    const manifest = known ?? (bytes && decodeManifest(bytes))
    if (!manifest) return undefined
    const layout = new Layout(manifest)
    const root = folderPaths(this.folder).root(manifest.name)
    this.size = layout.size
    return (this.#content = {
      manifest,
      volume: this.#openVolume(false, { root, layout, pieceIds: manifest.pieceIds }),
    })
  }

  /** Clients read the manifest's file, so it must be right even while this process has no need to read it again. */
  recheckManifest(): void {
    const stats = statSync(folderPaths(this.folder).manifest, { throwIfNoEntry: false })
    if (this.#content && this.#hasManifest && (!stats || stats.ctimeMs !== this.#manifestStamp)) this.#readManifest()
  }

  get #hasManifest(): boolean {
    return this.manifestHoldings.written.covers(0, blocksIn(this.manifestSize))
  }

  #readManifest(): Buffer | undefined {
    const path = folderPaths(this.folder).manifest
    try {
      if (statSync(path).size > this.manifestSize) this.#trimManifest()
      this.#manifestStamp = statSync(path).ctimeMs
      const bytes = readFileSync(path)
      if (digestOf(bytes) === this.digest) return bytes
    } catch (error) {
      if (errnoOf(error) !== 'ENOENT') throw error
    }
    this.manifestVolume.lose(this.manifestVolume.layout.allBlocks)
    return undefined
  }

  #trimManifest(): void {
    const { tree, layout } = this.manifestVolume
    tree.resize(layout.files[0]!.entry)
  }

  #openVolume(inManifest: boolean, shape: { root: string; layout: Layout; pieceIds: Buffer }): Volume {
    const holdings = inManifest ? this.manifestHoldings : this.holdings
    const volume = new Volume(this.#deps, { digest: this.digest, inManifest, holdings, ...shape })
    this.#deps.onVolume(this, volume, inManifest)
    // Starts the countdown to unloading, in case nobody retains it.
    this.retain()()
    return volume
  }

  #unload(): void {
    this.#manifestVolume = this.#content = undefined
  }
}
