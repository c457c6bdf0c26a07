import type { Logger } from 'pino'
import { messageOf } from '../base/errors.ts'
import type { RangeSet } from '../base/range-set.ts'
import { under } from '../blocks/copy-folder.ts'
import { MIB } from '../content/limits.ts'
import type { RawPath } from '../content/raw-path.ts'
import type { Copy } from './copy.ts'
import { writeLabel } from './label.ts'
import type { StoreIndex } from './store-index.ts'
import { syncFiles } from './sync.ts'
import type { Volume } from './volume.ts'

/** About how much transfer a crash can lose. */
const INTERVAL_MS = 2000
/** A fast fetch is synced sooner, or the last sync would keep its caller waiting. */
const MAX_UNSYNCED_BYTES = 128 * MIB

/** The stamps of a larger tree take too long to write at every checkpoint, and wait until it is not in use. */
const MAX_HASTY_STAMPS = 10_000

export interface CheckpointsDeps {
  index: StoreIndex
  log: Logger
  signedNames: (digest: string) => Uint8Array[]
}

/** Syncs written blocks, and only then lets the index claim them. What the index does not claim is fetched again. */
export class Checkpoints {
  readonly #index: StoreIndex
  readonly #log: Logger
  readonly #signedNames: (digest: string) => Uint8Array[]
  readonly #top: string
  /** Each with the release of the hold that keeps its volumes in memory meanwhile. */
  readonly #changed = new Map<Copy, () => void>()
  readonly #saving = new Map<Copy, Promise<unknown>>()
  #timer?: NodeJS.Timeout
  #savingChanged = false
  #stopped = false

  constructor({ index, log, signedNames }: CheckpointsDeps, top: string) {
    this.#index = index
    this.#log = log
    this.#signedNames = signedNames
    this.#top = top
  }

  /** Saves `copy` within the interval. */
  touch(copy: Copy): void {
    if (!this.#changed.has(copy)) this.#changed.set(copy, copy.retain())
    if (this.#stopped || this.#savingChanged) return
    if (copy.holdings.heldBytes - copy.holdings.syncedBytes > MAX_UNSYNCED_BYTES) void this.#saveChanged()
    else this.#timer ??= setTimeout(() => void this.#saveChanged(), INTERVAL_MS)
  }

  async save(copies: Copy[]): Promise<void> {
    // One at a time for each copy, or an earlier save could write its record over a later one's.
    const earlier = copies.map((copy) => this.#saving.get(copy) ?? Promise.resolve())
    const saved = Promise.allSettled(earlier).then(() => this.#save(copies))
    for (const copy of copies) this.#saving.set(copy, saved)
    try {
      await saved
    } finally {
      for (const copy of copies) if (this.#saving.get(copy) === saved) this.#saving.delete(copy)
    }
  }

  /** The database is what counts, so a label that cannot be written fails nothing. */
  label({ digest, folder, pins, removed, hasManifest }: Copy): void {
    if (removed || !hasManifest || !folder.lstat('')) return
    try {
      writeLabel(folder, { pins: [...pins], names: this.#signedNames(digest) })
    } catch (error) {
      this.#log.warn({ digest, error: messageOf(error) }, 'cannot label a copy')
    }
  }

  async stop(): Promise<void> {
    this.#stopped = true
    await this.#saveChanged()
    await Promise.allSettled(this.#saving.values())
  }

  async #saveChanged(): Promise<void> {
    clearTimeout(this.#timer)
    this.#timer = undefined
    this.#savingChanged = true
    const changed = new Map(this.#changed)
    this.#changed.clear()
    try {
      await this.save([...changed.keys()])
    } catch (error) {
      this.#log.error(`could not sync the store: ${messageOf(error)}`)
    }
    for (const release of changed.values()) release()
    this.#savingChanged = false
    for (const copy of this.#changed.keys()) this.touch(copy)
  }

  async #save(copies: Copy[]): Promise<void> {
    const volumes = copies.flatMap((copy) => (copy.removed ? [] : copy.loadedVolumes))
    const before = volumes.map((volume) => ({ volume, written: volume.holdings.written.clone() }))
    try {
      await syncFiles(this.#top, unsyncedFiles(before))
    } catch (error) {
      // After a failed sync the kernel may have dropped the pages, and a second sync would not say so.
      for (const { volume, written } of before) volume.lose(written.minus(volume.holdings.synced))
      throw error
    }
    for (const { volume, written } of before) {
      const { holdings, layout } = volume
      const gained = written.intersect(holdings.written).minus(holdings.synced)
      holdings.synced.addAll(gained)
      holdings.syncedBytes += layout.sizeOfBlocks(gained)
    }
    for (const copy of copies) if (!copy.removed) this.#record(copy)
    await this.#index.commit()
    for (const copy of copies) this.label(copy)
  }

  #record(copy: Copy): void {
    const stamps = copy.loadedStamps
    if (stamps && (stamps.count <= MAX_HASTY_STAMPS || copy.leases === 0 || copy.complete)) stamps.save()
    copy.count()
    this.#index.putCopy(copy.digest, copy.record)
  }
}

function* unsyncedFiles(volumes: { volume: Volume; written: RangeSet }[]): Generator<RawPath> {
  for (const { volume, written } of volumes) {
    const { folder, root } = volume.tree
    for (const run of written.minus(volume.holdings.synced)) {
      for (const { entry } of volume.layout.extents(...run)) yield folder.absolute(under(root, entry.path))
    }
  }
}
