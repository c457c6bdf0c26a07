import { rmSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import type { Footprint } from '../base/footprint.ts'
import type { Threads } from '../blocks/threads.ts'
import type { Facts } from '../content/facts.ts'
import { folderPaths } from '../content/folder.ts'
import { digestOf } from '../content/hash.ts'
import { decodeManifest } from '../content/manifest-codec.ts'
import { mergeIn, moveIn } from './adopt.ts'
import type { Copies } from './copies.ts'
import { Draft } from './draft.ts'
import { fillDraft, type IngestOptions } from './ingest.ts'
import { describePatch, type Step } from './patches.ts'
import type { ClaimOptions, Space } from './space.ts'
import type { StoreDirectory } from './store-directory.ts'
import type { StoreIndex } from './store-index.ts'

export interface IntakeDeps {
  index: StoreIndex
  directory: StoreDirectory
  copies: Copies
  space: Space
  threads: Threads
  checkInPlace(): Promise<void>
}

/** How content that is made on this machine gets into the store: it fills a draft, which then becomes a copy. */
export class Intake {
  readonly #deps: IntakeDeps
  readonly #adoptions = new Map<string, Promise<unknown>>()

  constructor(deps: IntakeDeps) {
    this.#deps = deps
  }

  async openDraft(
    size: number,
    { footprint, ...options }: ClaimOptions & { footprint?: Footprint } = {},
  ): Promise<Draft> {
    await this.#deps.checkInPlace()
    const draft = new Draft(this.#deps, options)
    await draft.reserve(size, footprint).catch(async (error: unknown) => {
      await draft.discard()
      throw this.#deps.space.explain(error, draft.need)
    })
    return draft
  }

  /** Turns a filled draft into a synced copy. Unless it is a patch, it is pinned for its publisher. */
  async adopt(draft: Draft): Promise<Facts> {
    const adoption = this.#adopt(draft)
    draft.adoption = adoption
    try {
      return await adoption
    } catch (error) {
      throw this.#deps.space.explain(error, draft.need)
    } finally {
      await draft.discard()
    }
  }

  async ingest(body: AsyncIterable<Uint8Array>, options: IngestOptions): Promise<Facts> {
    const draft = await this.openDraft(options.size ?? 0)
    try {
      await fillDraft({ draft, threads: this.#deps.threads }, body, options)
    } catch (error) {
      const { need } = draft
      await draft.discard()
      throw this.#deps.space.explain(error, need)
    }
    return this.adopt(draft)
  }

  async adoptPatch(draft: Draft, step: Step): Promise<Facts> {
    await describePatch({ draft, threads: this.#deps.threads }, step)
    return this.adopt(draft)
  }

  async settled(): Promise<void> {
    await Promise.allSettled(this.#adoptions.values())
  }

  async #adopt(draft: Draft): Promise<Facts> {
    const { index, copies } = this.#deps
    const manifestBytes = await readFile(folderPaths(draft.folder).manifest)
    const manifest = decodeManifest(manifestBytes)
    const facts = { digest: digestOf(manifestBytes), manifestSize: manifestBytes.length }

    return this.#inTurn(facts.digest, async () => {
      const isKnown = copies.get(facts.digest) !== undefined
      const { copy, release } = copies.lease(facts)
      const isNew = !isKnown && !copy.folder.lstat('')
      try {
        await (isNew ? moveIn : mergeIn)({ index, draft, copy, manifest, manifestBytes })
        copy.count()
        draft.releaseRoom()
        if (!copy.step) copy.pins.add('publisher')
        await copies.save(copy)
        // Until here, it has told a start that the folder is only a draft.
        rmSync(folderPaths(copy.folder.path).hashes, { force: true })
        return copy.facts!
      } catch (error) {
        if (isNew) await copies.remove(copy.digest)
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
