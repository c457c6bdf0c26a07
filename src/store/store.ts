import { EventEmitter } from 'node:events'
import { readFile } from 'node:fs/promises'
import type { Logger } from 'pino'
import type { Database } from '../content/database.ts'
import type { Facts } from '../content/facts.ts'
import { folderPaths } from '../content/folder.ts'
import type { Footprint } from '../content/footprint.ts'
import { digestOf } from '../content/hash.ts'
import { decodeManifest } from '../content/manifest-codec.ts'
import { RangeSet } from '../content/range-set.ts'
import { rawToText } from '../content/raw-path.ts'
import { mergeIn, moveIn } from './adopt.ts'
import { Copies } from './copies.ts'
import type { Pin } from './copy.ts'
import { Draft } from './draft.ts'
import { fillDraft, type IngestOptions } from './ingest.ts'
import { Shelves } from './shelves.ts'
import { Space } from './space.ts'
import { StoreIndex } from './store-index.ts'

export type { Draft, Pin }

export interface StoreDeps {
  db: Database
  log: Logger
  /** Eviction never takes the last copy. */
  heldElsewhere(digest: string): Promise<boolean>
}

export interface StoreOptions {
  dir: string
  maxSize: number
  cacheSize: number
  /** A group that may read it. */
  groupId?: number
}

/** The broadcasts on this node's disk. Its events tell of what has just become whole. */
export class Store extends EventEmitter<{ pieces: [ids: string[]]; manifest: [digest: string] }> {
  readonly index: StoreIndex
  readonly copies: Copies
  readonly space: Space
  readonly #shelves: Shelves
  readonly #adoptions = new Map<string, Promise<unknown>>()

  private constructor(deps: StoreDeps, options: StoreOptions) {
    super()
    const { db, log } = deps
    this.index = new StoreIndex(db)
    this.#shelves = new Shelves(options.dir)
    const onPiece = (id: string, isManifest: boolean) =>
      isManifest ? this.emit('manifest', id) : this.emit('pieces', [id])
    this.copies = new Copies({ index: this.index, shelves: this.#shelves, log, onPiece }, options)
    this.space = new Space(
      {
        copies: () => this.copies.all(),
        heldElsewhere: (digest) => deps.heldElsewhere(digest),
        evict: async ({ digest, usedBytes }) => {
          await this.remove(digest)
          log.info({ digest, bytes: usedBytes }, 'evicted a copy to make room')
        },
      },
      options,
    )
  }

  static async open(deps: StoreDeps, options: StoreOptions): Promise<Store> {
    const store = new Store(deps, options)
    await store.index.open()
    await store.copies.open(await store.#shelves.open(store.index, options.groupId))
    return store
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#adoptions.values())
    await this.copies.close()
  }

  get usedBytes(): number {
    return this.space.usedBytes
  }

  digests(): string[] {
    return [...this.copies.all()].map(({ digest }) => digest)
  }

  holding(digest: string): { heldBytes: number; complete: boolean; pins: Pin[] } | undefined {
    const copy = this.copies.get(digest)
    return copy && { heldBytes: copy.holdings.heldBytes, complete: copy.complete, pins: [...copy.pins] }
  }

  /** Whether all of a copy is really on the disk. It answers within half a second, with `unsure` if it needs longer. */
  async look(digest: string): Promise<'whole' | 'lacking' | 'unsure'> {
    return this.copies.get(digest)?.complete ? 'whole' : 'lacking'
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

  /** Whatever pins it. */
  remove(digest: string): Promise<void> {
    return this.copies.remove(digest)
  }

  async openDraft(size: number, _footprint?: Footprint): Promise<Draft> {
    const draft = new Draft({ shelves: this.#shelves, space: this.space })
    await draft.grow(size)
    return draft
  }

  /** Turns a filled draft into a synced copy, pinned for its publisher. */
  async adopt(draft: Draft): Promise<Facts> {
    const adoption = this.#adopt(draft)
    draft.adoption = adoption
    try {
      return await adoption
    } catch (error) {
      throw this.space.explain(error, draft.size)
    } finally {
      await draft.discard()
    }
  }

  async ingest(body: AsyncIterable<Uint8Array>, options: IngestOptions): Promise<Facts> {
    const draft = await this.openDraft(options.size ?? 0)
    try {
      await fillDraft(draft, body, options)
    } catch (error) {
      await draft.discard()
      throw this.space.explain(error, draft.size)
    }
    return this.adopt(draft)
  }

  async #adopt(draft: Draft): Promise<Facts> {
    const manifestBytes = await readFile(folderPaths(draft.folder).manifest)
    const manifest = decodeManifest(manifestBytes)
    const facts = { digest: digestOf(manifestBytes), manifestSize: manifestBytes.length }

    return this.#inTurn(facts.digest, async () => {
      const isNew = !this.copies.get(facts.digest)
      const { copy, release } = this.copies.lease(facts)
      try {
        await (isNew ? moveIn : mergeIn)({ index: this.index, draft, copy, manifest, manifestBytes })
        draft.releaseRoom()
        await this.pin(copy.digest, 'publisher')
        const { size, pieceCount } = copy.content()!.volume.layout
        return { ...facts, kind: manifest.kind, filename: rawToText(manifest.name), size, pieces: pieceCount }
      } catch (error) {
        if (isNew) await this.remove(copy.digest)
        throw error
      } finally {
        release()
      }
    })
  }

  /** Two drafts of the same content are adopted one after the other. */
  async #inTurn<T>(digest: string, work: () => Promise<T>): Promise<T> {
    const turn = Promise.allSettled([this.#adoptions.get(digest)]).then(work)
    this.#adoptions.set(digest, turn)
    try {
      return await turn
    } finally {
      if (this.#adoptions.get(digest) === turn) this.#adoptions.delete(digest)
    }
  }
}
