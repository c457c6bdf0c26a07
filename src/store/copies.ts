import type { Logger } from 'pino'
import { BlockCache } from './block-cache.ts'
import { Checkpoints } from './checkpoints.ts'
import { Copy, type CopyDeps } from './copy.ts'
import type { CopyRecord, Place } from './index.generated.ts'
import { makeDirectory, type Shelves } from './shelves.ts'
import type { StoreIndex } from './store-index.ts'
import type { Volume } from './volume.ts'

export interface CopiesDeps {
  index: StoreIndex
  shelves: Shelves
  log: Logger
  onPiece: (id: string, isManifest: boolean) => void
}

/** All copies by digest, from their first lease to their removal, kept in step with the index and the folders. */
export class Copies {
  readonly #copies = new Map<string, Copy>()
  readonly #index: StoreIndex
  readonly #shelves: Shelves
  readonly #checkpoints: Checkpoints
  readonly #copyDeps: CopyDeps
  readonly #removals = new Set<Promise<void>>()
  #uses = 0

  constructor({ index, shelves, log, onPiece }: CopiesDeps, { cacheSize }: { cacheSize: number }) {
    this.#index = index
    this.#shelves = shelves
    this.#checkpoints = new Checkpoints({ index, log }, shelves.copies)
    this.#copyDeps = {
      index,
      cache: new BlockCache(cacheSize),
      onVolume: (copy, volume, inManifest) => {
        const touch = () => this.#checkpoints.touch(copy)
        volume.on('held', touch).on('lost', touch)
        volume.on('piece', (piece) => onPiece(volume.pieceId(piece), inManifest))
      },
    }
  }

  /** A crash can leave a folder without its record, and a user can leave a record without its folder. Both go. */
  async open(folders: Set<string>): Promise<void> {
    for await (const [digest, record] of this.#index.copies()) {
      if (folders.delete(digest)) this.#add(digest, record)
      else this.#index.deleteCopy(digest)
      this.#uses = Math.max(this.#uses, record.lastUse)
    }
    await this.#index.commit()
    for (const stray of folders) await this.#shelves.discard(this.#shelves.folderOf(stray))
  }

  async close(): Promise<void> {
    await Promise.all([...this.all()].flatMap((copy) => copy.loadedVolumes.map((volume) => volume.close())))
    await Promise.allSettled(this.#removals)
    await this.#checkpoints.stop()
  }

  all(): Iterable<Copy> {
    return this.#copies.values()
  }

  get(digest: string): Copy | undefined {
    return this.#copies.get(digest)
  }

  /** The copy of a digest, an empty one if need be. It is safe from eviction until it is released. */
  lease({ digest, manifestSize }: { digest: string; manifestSize: number }): { copy: Copy; release: () => void } {
    const copy = this.get(digest) ?? this.#create(digest, manifestSize)
    const unretain = copy.retain()
    let leased = true
    copy.leases++
    copy.lastUse = ++this.#uses
    const release = () => {
      if (!leased) return
      leased = false
      copy.leases--
      this.#checkpoints.touch(copy)
      unretain()
    }
    return { copy, release }
  }

  /** Returns once all that the copy holds now would survive a power cut. */
  save(copy: Copy): Promise<void> {
    return this.#checkpoints.save([copy])
  }

  /** Somewhere that holds all of a piece. */
  placeOf(id: string): Place | undefined {
    return this.#index.piece(id)?.places.find(({ digest, inManifest, start, end }) => {
      const copy = this.get(digest)
      return (inManifest ? copy?.manifestHoldings : copy?.holdings)?.held.covers(start, end)
    })
  }

  /** The same, ready to be read. */
  locate(id: string): { copy: Copy; volume: Volume; start: number; end: number } | undefined {
    const place = this.placeOf(id)
    const copy = place && this.get(place.digest)
    const volume = place?.inManifest ? copy?.manifestVolume : copy?.contentVolume
    return place && copy && volume && { copy, volume, start: place.start, end: place.end }
  }

  async remove(digest: string): Promise<void> {
    const copy = this.get(digest)
    if (!copy) return
    const removal = this.#remove(copy)
    this.#removals.add(removal)
    await removal.finally(() => this.#removals.delete(removal))
  }

  /** Everything up to the first await happens in one step, so a new copy of the same digest can follow at once. */
  async #remove(copy: Copy): Promise<void> {
    const volumes = [copy.manifestVolume, copy.contentVolume].filter((volume) => volume !== undefined)
    copy.removed = true
    this.#copies.delete(copy.digest)
    this.#index.deleteCopy(copy.digest)
    for (const volume of volumes) {
      volume.abandon()
      for (let piece = 0; piece < volume.layout.pieceCount; piece++)
        this.#index.removePlace(volume.pieceId(piece), copy.digest)
    }
    // The folder goes first: on a full disk, the index has no room to commit until it has.
    await this.#shelves.discard(copy.folder)
    await this.#index.commit()
  }

  #create(digest: string, manifestSize: number): Copy {
    makeDirectory(this.#shelves.folderOf(digest))
    return this.#add(digest, {
      manifestSize,
      manifestBlocks: [],
      contentBlocks: [],
      heldBytes: 0,
      pins: [],
      lastUse: 0,
    })
  }

  #add(digest: string, record: CopyRecord): Copy {
    const copy = new Copy(this.#copyDeps, { digest, folder: this.#shelves.folderOf(digest), record })
    this.#copies.set(digest, copy)
    return copy
  }
}
