import type { Logger } from 'pino'
import { messageOf } from '../base/errors.ts'
import type { Threads } from '../blocks/threads.ts'
import { type RawPath, rawToText } from '../content/raw-path.ts'
import { Checkpoints, type CheckpointsDeps } from './checkpoints.ts'
import { Copy, type CopyDeps } from './copy.ts'
import type { CopyRecord, Place } from './index.generated.ts'
import { isSameStep, type Step } from './patches.ts'
import type { StoreDirectory } from './store-directory.ts'
import type { StoreIndex } from './store-index.ts'
import type { Volume } from './volume.ts'

export interface CopiesDeps extends CheckpointsDeps {
  directory: StoreDirectory
  threads: Threads
  onPiece: (id: string, isManifest: boolean) => void
}

const RECOUNT_MS = 100

export const emptyRecord = (known: Partial<CopyRecord>): CopyRecord => ({
  manifestSize: 0,
  manifestBlocks: [],
  contentBlocks: [],
  heldBytes: 0,
  pins: [],
  lastUse: 0,
  wasComplete: false,
  ...known,
})

/** All copies by digest, from their first lease to their removal, kept in step with the index and the folders. */
export class Copies {
  readonly #copies = new Map<string, Copy>()
  readonly #index: StoreIndex
  readonly #directory: StoreDirectory
  readonly #log: Logger
  readonly #isNamed: (digest: string) => boolean
  readonly #checkpoints: Checkpoints
  readonly #copyDeps: CopyDeps
  readonly #removals = new Set<Promise<unknown>>()
  readonly #recounting = new Set<Copy>()
  #uses = 0

  constructor(deps: CopiesDeps) {
    const { index, directory, log, onPiece } = deps
    this.#index = index
    this.#directory = directory
    this.#log = log
    this.#isNamed = (digest) => deps.signedNames(digest).length > 0
    this.#checkpoints = new Checkpoints(deps, directory.copies)
    this.#copyDeps = {
      index,
      threads: deps.threads,
      onVolume: (copy, volume, inManifest) => {
        const touch = () => this.touch(copy)
        volume.on('held', touch).on('written', touch).on('lost', touch)
        volume.on('piece', (piece) => onPiece(volume.pieceId(piece), inManifest))
      },
      onStray: (copy, path, movedTo) => this.#noteStray(copy, path, movedTo),
    }
  }

  add(digest: string, record: CopyRecord): Copy {
    const copy = new Copy(this.#copyDeps, { digest, folder: this.#directory.folderOf(digest), record })
    this.#copies.set(digest, copy)
    this.#uses = Math.max(this.#uses, record.lastUse)
    return copy
  }

  /** Lets go of a copy, and leaves its record and its folder as they are. */
  forget(copy: Copy): void {
    copy.removed = true
    this.#copies.delete(copy.digest)
    for (const volume of copy.loadedVolumes) volume.abandon()
  }

  async close(): Promise<void> {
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
    const copy = this.get(digest) ?? this.add(digest, emptyRecord({}))
    copy.learnManifestSize(manifestSize)
    const unretain = copy.retain()
    let leased = true
    copy.leases++
    copy.lastUse = ++this.#uses
    const release = () => {
      if (!leased) return
      leased = false
      copy.leases--
      this.touch(copy)
      unretain()
    }
    return { copy, release }
  }

  /** The patch for a step, if all of it is here. */
  patchFor(step: Step): Copy | undefined {
    return [...this.all()].find((copy) => isSameStep(copy.step, step) && copy.complete)
  }

  /**
   * Removes the patches, but for those being applied, whose target has no copy here or whose base has been destroyed.
   * With its target, a patch gives away what the base held.
   */
  async dropIdlePatches(): Promise<void> {
    const isNeeded = ({ base, target }: Step) => this.#copies.has(target) && this.#isNamed(base)
    const idle = [...this.all()].filter(({ step, leases }) => step && leases === 0 && !isNeeded(step))
    await Promise.all(idle.map(({ digest }) => this.remove(digest)))
  }

  /** Saves it within a few seconds. */
  touch(copy: Copy): void {
    this.#checkpoints.touch(copy)
  }

  /** Returns once all that the copy holds now would survive a power cut. */
  async save(copy: Copy): Promise<void> {
    await Promise.all(copy.loadedVolumes.map((volume) => volume.flush()))
    await this.#checkpoints.save([copy])
  }

  /** Call it when its names have changed. */
  relabel(copy: Copy): void {
    this.#checkpoints.label(copy)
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

  /** Its patches go with it. */
  async remove(digest: string): Promise<void> {
    const copy = this.get(digest)
    if (!copy) return
    const removal = Promise.all([this.#remove(copy), copy.step ? undefined : this.dropIdlePatches()])
    this.#removals.add(removal)
    await removal.finally(() => this.#removals.delete(removal))
  }

  /** Takes the places of copies that have gone out of the index, for when no manifest is left to list them. */
  async prunePlaces(): Promise<void> {
    for await (const id of this.#index.pieceIds()) {
      for (const { digest } of this.#index.piece(id)?.places ?? []) {
        if (!this.get(digest)) this.#index.removePlace(id, digest)
      }
      await this.#index.commitIfLarge()
    }
    await this.#index.commit()
  }

  /** Everything up to the first await happens in one step, so a new copy of the same digest can follow at once. */
  async #remove(copy: Copy): Promise<void> {
    const hasLostManifest = copy.size !== undefined && !copy.contentVolume
    const volumes = new Set([copy.manifestVolume, ...copy.loadedVolumes])
    this.forget(copy)
    this.#index.deleteCopy(copy.digest)
    for (const volume of volumes) {
      for (let piece = 0; piece < volume.layout.pieceCount; piece++)
        this.#index.removePlace(volume.pieceId(piece), copy.digest)
    }
    // The folder goes first: on a full disk, the index has no room to commit until it has.
    await this.#directory.discard(copy.folder.path)
    await (hasLostManifest ? this.prunePlaces() : this.#index.commit())
  }

  #noteStray(copy: Copy, path: RawPath, movedTo: RawPath): void {
    const [from, to] = [path, movedTo].map((inFolder) => rawToText(copy.folder.absolute(inFolder)))
    this.#log.warn({ digest: copy.digest }, `${from} is no part of the broadcast, and was moved to ${to}`)
    if (this.#recounting.has(copy)) return
    // Once for all the strays that are found together.
    this.#recounting.add(copy)
    setTimeout(() => {
      this.#recounting.delete(copy)
      copy.countExtras().catch((error: unknown) => this.#log.warn(`cannot measure ${to}: ${messageOf(error)}`))
    }, RECOUNT_MS).unref()
  }
}
