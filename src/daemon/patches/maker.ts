import { LRUCache } from 'lru-cache'
import PQueue from 'p-queue'
import { messageOf } from '../../base/errors.ts'
import { showSize } from '../../base/sizes.ts'
import { BLOCK_SIZE } from '../../content/limits.ts'
import { Countdown } from '../../patches/countdown.ts'
import { Patcher } from '../../patches/patcher.ts'
import type { Version } from '../../patches/version.ts'
import type { Draft } from '../../store/draft.ts'
import { nameOfStep, pathOfPatch, type Step } from '../../store/patches.ts'
import { versionOf } from '../../transfer/patching/rebuild.ts'
import type { Parts } from '../parts.ts'

type Deps = Pick<Parts, 'log' | 'shutdown' | 'store'>
type Versions = Record<keyof Step, Version>

/** So that a small patch need not wait for a large one. */
const JOBS_AT_ONCE = 2
/** An estimate comes from samples, which may miss a part of the target as large as this share. */
const UNSAMPLED_SHARE = 1 / 16
/** Handing a longer list to a thread would hold up the main one. */
const MAX_ENTRIES = 100_000
/** What went wrong, such as a full store, may have passed by then. */
const RETRY_MS = 10_000

/** Makes patches between versions that this node holds. */
export class PatchMaker {
  readonly #deps: Deps
  readonly #turns = new PQueue({ concurrency: JOBS_AT_ONCE })
  readonly #jobs = new Map<string, Promise<void>>()
  readonly #countdowns = new Map<string, Countdown>()
  /** How large patches would be. Infinity where there will be none. */
  readonly #estimates = new LRUCache<string, number>({ max: 1000 })

  constructor(deps: Deps) {
    this.#deps = deps
  }

  canMake({ base, target }: Step): boolean {
    return [base, target].every((digest) => this.#deps.store.copies.get(digest)?.complete)
  }

  isMaking(step: Step): boolean {
    return this.#jobs.has(nameOfStep(step))
  }

  /** 0 until there is one, and Infinity if there will be no patch. */
  estimateFor(step: Step): number {
    return this.#estimates.get(nameOfStep(step)) ?? 0
  }

  /** 0 if that is not known yet. */
  msLeftFor(step: Step): number {
    return this.#countdowns.get(nameOfStep(step))?.msLeft ?? 0
  }

  /** Makes it unless it would be larger, or joins the job that is under way. It never fails. */
  make(step: Step, maxSize: number): Promise<void> {
    const key = nameOfStep(step)
    const job =
      this.#jobs.get(key) ?? this.#turns.add(() => this.#try(step, maxSize)).finally(() => this.#jobs.delete(key))
    this.#jobs.set(key, job)
    return job
  }

  settled(): Promise<void> {
    return this.#turns.onIdle()
  }

  async #try(step: Step, maxSize: number): Promise<void> {
    const { store, shutdown, log } = this.#deps
    try {
      await store.space.dispensably({ uses: [step.base, step.target], signal: shutdown.signal }, (signal) =>
        this.#make(step, maxSize, signal),
      )
    } catch (error) {
      this.#estimates.set(nameOfStep(step), Infinity, { ttl: RETRY_MS })
      if (!shutdown.signal.aborted) log.info({ ...step, error: messageOf(error) }, 'gave up making a patch')
    }
  }

  async #make(step: Step, maxSize: number, signal: AbortSignal): Promise<void> {
    const { store, log } = this.#deps
    const key = nameOfStep(step)
    const versions = { base: await this.#versionOf(step.base), target: await this.#versionOf(step.target) }
    await using patcher = new Patcher(signal)
    const size = store.copies.get(step.target)?.size ?? 0
    for (let estimate = await patcher.estimate(versions); ;) {
      this.#estimates.set(key, estimate)
      if (estimate > maxSize) return log.debug({ ...step, estimate }, 'a patch would be too large')
      const least = Math.ceil(1.5 * estimate) + BLOCK_SIZE
      const openDraft = (room: number) => store.intake.openDraft(room, { isDispensable: true })
      const draft = await openDraft(least + Math.ceil(UNSAMPLED_SHARE * size)).catch(() => openDraft(least))
      if (await this.#fill(draft, patcher, step, versions)) return
      estimate = 2 * draft.size
    }
  }

  /** Returns false if the patch needs more room than the draft has. */
  async #fill(draft: Draft, patcher: Patcher, step: Step, versions: Versions): Promise<boolean> {
    const { store, log } = this.#deps
    const began = performance.now()
    const countdown = new Countdown()
    this.#countdowns.set(nameOfStep(step), countdown)
    try {
      const job = { ...versions, path: pathOfPatch(draft, step), maxSize: draft.size, countdown: countdown.memory }
      const made = await patcher.make(job)
      if (!made) return false
      await store.intake.adoptPatch(draft, step)
      // Its target may have gone meanwhile.
      await store.copies.dropIdlePatches()
      const ms = Math.round(performance.now() - began)
      log.info({ ...step, size: made.size, ms }, `made a patch of ${showSize(made.size)}`)
      return true
    } finally {
      this.#countdowns.delete(nameOfStep(step))
      await draft.discard()
    }
  }

  /** It takes no lease, since making a patch must not keep a copy from being dropped. */
  async #versionOf(digest: string): Promise<Version> {
    const copy = this.#deps.store.copies.get(digest)
    const content = copy?.complete ? copy.content() : undefined
    if (!content) throw new Error(`the copy of ${digest} has gone`)
    if (content.manifest.entries.length > MAX_ENTRIES) throw new Error('a version has too many files')
    await content.volume.flush()
    return versionOf(content)
  }
}
