import { readFileSync, writeFileSync } from 'node:fs'
import { errnoOf } from '../base/errors.ts'
import { type Footprint, onDisk } from '../base/footprint.ts'
import { CopyFolder, STRAYS, VIEWS } from '../blocks/copy-folder.ts'
import type { Threads } from '../blocks/threads.ts'
import type { Facts } from '../content/facts.ts'
import { folderPaths, storedMode } from '../content/folder.ts'
import { blocksIn, digestOf, fromHex, hashBlocks } from '../content/hash.ts'
import { Layout } from '../content/layout.ts'
import { BLOCK_SIZE, MAX_MANIFEST_SIZE } from '../content/limits.ts'
import { decodeManifest } from '../content/manifest-codec.ts'
import type { Manifest } from '../content/manifest.ts'
import { type RawPath, rawToText } from '../content/raw-path.ts'
import type { TreeOptions } from './directories.ts'
import { Holdings } from './holdings.ts'
import type { CopyRecord } from './index.generated.ts'
import { type Step, stepOf } from './patches.ts'
import type { FileTree } from './places.ts'
import { RealFiles } from './real-files.ts'
import { Stamps } from './stamps.ts'
import type { StoreIndex } from './store-index.ts'
import { FOLDER, measure, NOTHING, overheadOf, skeletonOf, sum } from './usage.ts'
import { Volume } from './volume.ts'

export type Pin = 'publisher' | 'replica' | 'path' | `path:${'latest' | 'previous'}:${string}` | `follow:${string}`

export const isPathPin = (pin: Pin): boolean => pin === 'path' || pin.startsWith('path:')

export interface Content {
  manifest: Manifest
  volume: Volume
  tree: TreeOptions
  files: RealFiles
  /** What its directories, links and empty files take. */
  skeleton: Footprint
}

export interface CopyDeps {
  index: StoreIndex
  threads: Threads
  onVolume(copy: Copy, volume: Volume, inManifest: boolean): void
  onStray(copy: Copy, path: RawPath, movedTo: RawPath): void
}

const MANIFEST = 'manifest'
const DATA = 'data'
/** How long a manifest stays in memory after its last use. */
const LINGER_MS = 3000

/** What this node has of one digest. It costs little memory until its volumes are asked for. */
export class Copy {
  readonly digest: string
  readonly folder: CopyFolder
  readonly manifestHoldings: Holdings
  readonly holdings: Holdings
  readonly pins: Set<Pin>
  size?: number
  /** Only for a patch: the versions that it leads from and to. */
  step?: Step
  lastUse: number
  /** All of it has been here, so what it lacks is damage. */
  wasComplete: boolean
  /** Local readers and fetches, which keep it from eviction. */
  leases = 0
  removed = false
  readonly #deps: CopyDeps
  /** 0 for a folder that the index did not know, until its manifest or its name tells. */
  #manifestSize: number
  #overhead?: Footprint
  #extras: Footprint
  #manifestVolume?: Volume
  #content?: Content
  /** The manifest's ctime when it was last read. */
  #manifestStamp?: number
  #retainers = 0
  #unloading?: NodeJS.Timeout

  constructor(deps: CopyDeps, { digest, folder, record }: { digest: string; folder: string; record: CopyRecord }) {
    this.#deps = deps
    this.digest = digest
    this.folder = new CopyFolder(folder)
    this.#manifestSize = record.manifestSize
    this.manifestHoldings = new Holdings(record.manifestBlocks)
    this.holdings = new Holdings(record.contentBlocks, record.heldBytes)
    this.pins = new Set(record.pins as Pin[])
    this.size = record.size
    this.step = record.step
    this.lastUse = record.lastUse
    this.wasComplete = record.wasComplete || this.complete
    this.#overhead = record.overhead
    this.#extras = record.extras ?? NOTHING
  }

  get record(): CopyRecord {
    return {
      manifestSize: this.#manifestSize,
      manifestBlocks: this.manifestHoldings.synced.edges,
      contentBlocks: this.holdings.synced.edges,
      heldBytes: this.holdings.syncedBytes,
      size: this.size,
      step: this.step,
      pins: [...this.pins],
      lastUse: this.lastUse,
      wasComplete: this.wasComplete,
      overhead: this.#overhead,
      extras: this.#extras,
    }
  }

  /** As far as the store knows. `Store.look` asks the disk. */
  get complete(): boolean {
    return this.hasManifest && this.holdings.heldBytes === this.size
  }

  /** What the catalog needs to name it, if it is whole. */
  get facts(): Facts | undefined {
    const content = this.complete ? this.content() : undefined
    if (!content) return undefined
    const { kind, name } = content.manifest
    const { size, pieceCount: pieces } = content.volume.layout
    return { digest: this.digest, manifestSize: this.#manifestSize, kind, filename: rawToText(name), size, pieces }
  }

  get hasManifest(): boolean {
    return this.#manifestSize > 0 && this.manifestHoldings.written.covers(0, blocksIn(this.#manifestSize))
  }

  /** Whether its folder has any content, whatever the index says. */
  get hasFiles(): boolean {
    return this.folder.list(DATA).length > 0
  }

  get footprint(): Footprint {
    return sum({ bytes: this.holdings.heldBytes, inodes: 0 }, this.#overhead ?? NOTHING, this.#extras)
  }

  get loadedVolumes(): Volume[] {
    return [this.#manifestVolume, this.#content?.volume].filter((volume) => volume !== undefined)
  }

  get loadedStamps(): Stamps | undefined {
    return this.#content?.tree.stamps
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
      root: MANIFEST,
      layout: new Layout({
        entries: [{ type: 'file', path: '', size: this.#manifestSize, executable: false }],
        pieceSize: blocksIn(this.#manifestSize) * BLOCK_SIZE,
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
    if (!this.hasManifest) return undefined
    if (this.#content) return this.#content
    const bytes = known ? undefined : this.#readManifest()
    const manifest = known ?? (bytes && decodeManifest(bytes))
    return manifest && (this.#content = this.#openContent(manifest))
  }

  learnManifestSize(size: number): void {
    if (this.#manifestSize > 0) return
    this.#manifestSize = size
    this.#manifestVolume = undefined
  }

  /** Looks at the manifest's file, which clients read too. It may have been damaged, or have come back. */
  recheckManifest(): void {
    const stats = this.folder.lstat(MANIFEST)
    if (!this.hasManifest) this.#reclaimManifest(stats?.isFile() ? stats.size : 0)
    else if (this.#content && (!stats || stats.ctimeMs !== this.#manifestStamp)) this.#readManifest()
  }

  /** Brings its footprint up to date with what it holds. */
  count(): void {
    this.wasComplete ||= this.complete
    if (!this.#content) return
    const { volume, skeleton } = this.#content
    const manifest = { bytes: onDisk(this.#manifestSize), inodes: 1 }
    const files = volume.held.isEmpty && !this.hasFiles ? [] : [skeleton, overheadOf(volume.layout, volume.held)]
    this.#overhead = sum(FOLDER, manifest, ...files)
  }

  addExtra(footprint: Footprint): void {
    this.#extras = sum(this.#extras, footprint)
  }

  async countExtras(): Promise<void> {
    this.#extras = sum(await measure(this.folder, VIEWS), await measure(this.folder, STRAYS))
  }

  #readManifest(): Buffer | undefined {
    const stats = this.folder.lstat(MANIFEST)
    this.#manifestStamp = stats?.ctimeMs
    if (stats?.isFile() && stats.size > this.#manifestSize) this.#trimManifest()
    const bytes = stats?.isFile() ? this.#manifestBytes() : undefined
    if (bytes && digestOf(bytes) === this.digest) return bytes
    this.manifestVolume.lose(this.manifestVolume.layout.allBlocks)
    return undefined
  }

  /** By a new file, since the longer one may be somebody's own. */
  #trimManifest(): void {
    const bytes = this.#manifestBytes()!.subarray(0, this.#manifestSize)
    const trimmed = this.folder.strayPath(MANIFEST)
    this.folder.change(trimmed, (at) => writeFileSync(at, bytes, { flag: 'wx', flush: true }))
    this.folder.chmod(trimmed, storedMode(false))
    this.folder.move(trimmed, MANIFEST)
  }

  /** A manifest proves itself, since its hash is the folder's name. */
  #reclaimManifest(size: number): void {
    const bytes = size > 0 && size <= MAX_MANIFEST_SIZE ? this.#manifestBytes() : undefined
    if (!bytes || digestOf(bytes) !== this.digest) return
    this.learnManifestSize(bytes.length)
    this.manifestVolume.learnHashes(0, hashBlocks(bytes))
    this.manifestVolume.assumeWritten()
  }

  #manifestBytes(): Buffer | undefined {
    try {
      return readFileSync(folderPaths(this.folder.path).manifest)
    } catch (error) {
      if (errnoOf(error) === 'ENOENT') return undefined
      throw error
    }
  }

  #openContent(manifest: Manifest): Content {
    const { entries, name, pieceIds } = manifest
    const layout = new Layout(manifest)
    const stamps = new Stamps(this.#deps.index, this.digest, entries)
    const onStray = (path: RawPath, movedTo: RawPath) => this.#deps.onStray(this, path, movedTo)
    const tree = { folder: this.folder, root: `${DATA}/${name}`, entries, stamps, isCopy: true, onStray }
    this.size = layout.size
    this.step = stepOf(manifest)
    const volume = this.#openVolume(false, { root: tree.root, layout, stamps, pieceIds })
    return { manifest, volume, tree, files: new RealFiles(tree, volume), skeleton: skeletonOf(entries) }
  }

  #openVolume(inManifest: boolean, shape: Omit<FileTree, 'folder'> & { pieceIds: Buffer }): Volume {
    const { digest, folder } = this
    const holdings = inManifest ? this.manifestHoldings : this.holdings
    const volume = new Volume(this.#deps, { digest, folder, inManifest, holdings, ...shape })
    this.#deps.onVolume(this, volume, inManifest)
    // Starts the countdown to unloading, in case nobody retains it.
    this.retain()()
    return volume
  }

  #unload(): void {
    this.#manifestVolume = this.#content = undefined
  }
}
