// The store owns the copies' folders and the index, and is the only writer of either. The disk has the last word: the
// index says what to expect there, stamps show what has changed since, and hashes settle it.
import { EventEmitter } from 'node:events'
import type { Logger } from 'pino'
import type { Database } from '../base/database.ts'
import { messageOf } from '../base/errors.ts'
import { RangeSet } from '../base/range-set.ts'
import { VIEWS } from '../blocks/copy-folder.ts'
import type { Threads } from '../blocks/threads.ts'
import { Copies } from './copies.ts'
import type { Pin } from './copy.ts'
import { Intake } from './intake.ts'
import { Looks, type Sight } from './looks.ts'
import { loadCopies, type Loaded, type RecoveryDeps } from './recovery.ts'
import { Space } from './space.ts'
import { StoreDirectory, type StoreDirectoryOptions } from './store-directory.ts'
import { StoreIndex } from './store-index.ts'

export type { Pin }

export interface StoreDeps extends Pick<RecoveryDeps, 'restoreNames'> {
  db: Database
  threads: Threads
  log: Logger
  /** Eviction never takes the last copy. */
  heldElsewhere(digest: string): Promise<boolean>
  /** The catalog's records for a copy's label. */
  signedNames: (digest: string) => Uint8Array[]
}

export interface StoreOptions extends StoreDirectoryOptions {
  maxSize: number
}

interface StoreEvents {
  /** These have just become whole. */
  pieces: [ids: string[]]
  manifest: [digest: string]
  /** Another directory has taken the store's place, so work on the old one's copies must end. */
  replaced: []
  reopened: []
}

/** The broadcasts on this node's disk. */
export class Store extends EventEmitter<StoreEvents> {
  readonly index: StoreIndex
  readonly copies: Copies
  readonly space: Space
  readonly intake: Intake
  readonly #deps: StoreDeps
  readonly #directory: StoreDirectory
  readonly #looks: Looks
  #opening?: Promise<void>
  #recovery: Promise<unknown> = Promise.resolve()
  #closed = false

  private constructor(deps: StoreDeps, options: StoreOptions) {
    super()
    const { db, log } = deps
    const index = new StoreIndex(db)
    const onPiece = (id: string, isManifest: boolean) =>
      isManifest ? this.emit('manifest', id) : this.emit('pieces', [id])
    this.#deps = deps
    this.index = index
    this.#directory = new StoreDirectory({ index, log }, options)
    this.copies = new Copies({ ...deps, index, directory: this.#directory, onPiece })
    this.#looks = new Looks({ copies: this.copies, log })
    this.space = new Space(
      {
        copies: () => this.copies.all(),
        heldElsewhere: (digest) => deps.heldElsewhere(digest),
        evict: async ({ digest, footprint }) => {
          await this.remove(digest)
          log.info({ digest, bytes: footprint.bytes }, 'evicted a copy to make room')
        },
      },
      options,
    )
    const checkInPlace = () => this.checkInPlace()
    this.intake = new Intake({
      index,
      threads: deps.threads,
      directory: this.#directory,
      copies: this.copies,
      space: this.space,
      checkInPlace,
    })
  }

  static async open(deps: StoreDeps, options: StoreOptions): Promise<Store> {
    const store = new Store(deps, options)
    await store.index.open()
    await store.#load()
    return store
  }

  async close(): Promise<void> {
    this.#closed = true
    await Promise.allSettled([this.#opening, this.#looks.stop(), this.intake.settled()])
    await this.copies.close()
  }

  /** Settles once the copies that the index did not describe have been looked at. */
  get recovery(): Promise<unknown> {
    return this.#recovery
  }

  /** Call it before new work. If the directory has gone or been replaced, the store begins again with what is there. */
  async checkInPlace(): Promise<void> {
    if (!this.#opening && !this.#closed && !this.#directory.isInPlace) {
      this.#deps.log.warn(`the store in ${this.#directory.copies} has been removed or replaced: opening it again`)
      for (const copy of this.copies.all()) this.copies.forget(copy)
      this.emit('replaced')
      const reopening = this.#load().then(() => void this.emit('reopened'))
      this.#opening = reopening.finally(() => (this.#opening = undefined))
    }
    await this.#opening
  }

  get usedBytes(): number {
    return this.space.usedBytes
  }

  /** Of broadcasts, and not of their patches. */
  digests(): string[] {
    return [...this.copies.all()].flatMap(({ digest, step }) => (step ? [] : digest))
  }

  holding(digest: string): { heldBytes: number; complete: boolean; pins: Pin[] } | undefined {
    const copy = this.copies.get(digest)
    return copy && { heldBytes: copy.holdings.heldBytes, complete: copy.complete, pins: [...copy.pins] }
  }

  /** Whether all of a copy is really on the disk. It answers within half a second, with `unsure` if it needs longer. */
  async look(digest: string): Promise<Sight> {
    await this.checkInPlace()
    const copy = this.copies.get(digest)
    // A fetch under way will say when it is done.
    return copy && (copy.complete || copy.leases === 0) ? this.#looks.sightOf(copy) : 'lacking'
  }

  pinnedBy(pin: Pin): string[] {
    return [...this.copies.all()].flatMap(({ digest, pins }) => (pins.has(pin) ? digest : []))
  }

  inUse(digest: string): boolean {
    return (this.copies.get(digest)?.leases ?? 0) > 0
  }

  async heldPieces(digest: string): Promise<RangeSet> {
    const pieces = new RangeSet()
    const volume = this.copies.get(digest)?.contentVolume
    if (!volume) return pieces
    for (const { piece } of volume.layout.splitByPiece(volume.held)) {
      if (volume.held.covers(...volume.layout.blocksOfPiece(piece))) pieces.add(piece)
    }
    return pieces
  }

  /** Whether a whole piece or manifest is here, in any broadcast. */
  holds(id: string): boolean {
    return this.copies.placeOf(id) !== undefined
  }

  async *heldIds(): AsyncIterable<string> {
    for await (const id of this.index.pieceIds()) if (this.holds(id)) yield id
  }

  /** Returns once the pin and what it keeps are on disk. */
  async pin(digest: string, pin: Pin): Promise<void> {
    const copy = this.copies.get(digest)
    if (copy?.pins.add(pin)) await this.copies.save(copy)
  }

  async unpin(digest: string, pin: Pin): Promise<void> {
    const copy = this.copies.get(digest)
    if (copy?.pins.delete(pin)) await this.copies.save(copy)
  }

  /** Brings a copy's label up to date with its names. */
  relabel(digest: string): void {
    const copy = this.copies.get(digest)
    if (copy) this.copies.relabel(copy)
  }

  /** Removes the selections that `path --only` has handed out. */
  async dropViews(digest: string): Promise<void> {
    const copy = this.copies.get(digest)
    if (!copy?.folder.lstat(VIEWS)) return
    await this.#directory.discard(`${copy.folder.path}/${VIEWS}`)
    await copy.countExtras()
    await this.copies.save(copy)
  }

  /** Whatever pins it. */
  remove(digest: string): Promise<void> {
    return this.copies.remove(digest)
  }

  async #load(): Promise<void> {
    const { index, copies } = this
    const directory = this.#directory
    const loaded = await directory.open((findings) => loadCopies({ ...this.#deps, index, directory, copies }, findings))
    this.#recovery = this.#recover(loaded, directory.leftovers()).catch((error: unknown) => {
      if (!this.#closed) this.#deps.log.error(`could not go through the store: ${messageOf(error)}`)
    })
  }

  /** It runs beside other work, since hashing may take long. A copy that is asked for meanwhile is looked at then. */
  async #recover({ doubtful, missing }: Loaded, leftovers: string[]): Promise<void> {
    const discarding = Promise.all(leftovers.map((folder) => this.#directory.discard(folder)))
    for (const copy of doubtful) {
      await this.#looks.look(copy)
      await copy.countExtras()
      if (this.#closed) return
      this.copies.touch(copy)
    }
    await this.copies.dropIdlePatches()
    if (missing + doubtful.length > 0) await this.copies.prunePlaces()
    await discarding
  }
}
