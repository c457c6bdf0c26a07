import type { Logger } from 'pino'
import { messageOf } from '../content/errors.ts'
import { MIB } from '../content/limits.ts'
import type { RawPath } from '../content/raw-path.ts'
import type { Copy } from './copy.ts'
import type { StoreIndex } from './store-index.ts'
import { syncFiles } from './sync.ts'
import type { Volume } from './volume.ts'

/** About how much transfer a crash can lose. */
const INTERVAL_MS = 2000
/** A fast fetch is synced sooner, or the last sync would keep its caller waiting. */
const MAX_UNSYNCED_BYTES = 128 * MIB

/** Syncs written blocks, and only then lets the index claim them. What the index does not claim is fetched again. */
export class Checkpoints {
  readonly #index: StoreIndex
  readonly #log: Logger
  readonly #top: string
  /** Each with the release of the hold that keeps its volumes in memory meanwhile. */
  readonly #changed = new Map<Copy, () => void>()
  readonly #saving = new Map<Copy, Promise<unknown>>()
  #timer?: NodeJS.Timeout
  #savingChanged = false
  #stopped = false

  constructor({ index, log }: { index: StoreIndex; log: Logger }, top: string) {
    this.#index = index
    this.#log = log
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
    // An earlier save may have taken files off the unsynced list without having synced them yet.
    const earlier = copies.map((copy) => this.#saving.get(copy) ?? Promise.resolve())
    const saved = Promise.allSettled(earlier).then(() => this.#save(copies))
    for (const copy of copies) this.#saving.set(copy, saved)
    try {
      await saved
    } finally {
      for (const copy of copies) if (this.#saving.get(copy) === saved) this.#saving.delete(copy)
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
    await Promise.all(volumes.map((volume) => volume.flush()))
    const before = volumes.map((volume) => ({ volume, written: volume.holdings.written.clone() }))
    try {
      await syncFiles(this.#top, volumes.flatMap(takeUnsynced))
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
    for (const copy of copies) if (!copy.removed) this.#index.putCopy(copy.digest, copy.record)
    await this.#index.commit()
  }
}

function takeUnsynced({ unsynced, tree }: Volume): RawPath[] {
  const paths = [...unsynced].map((path) => (path === '' ? tree.root : `${tree.root}/${path}`))
  unsynced.clear()
  return paths
}
