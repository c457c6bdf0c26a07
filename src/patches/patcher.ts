// patches/ makes and applies patches, and knows nothing of how versions are kept or how patches travel. A patch
// rebuilds a target from a base, in segments that stand alone. It is only a hint: each piece is checked against its id.
// make.ts and rebuilder.ts do the work, on the thread that a Patcher starts. See docs/formats/patches.md.
import { rm } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import { errorFrom, type Run, type Trouble } from '../blocks/jobs.ts'
import type { Made, MakeJob, Pair } from './make.ts'
import type { Chain } from './rebuilder.ts'
import type { Version } from './version.ts'

export type { Chain, Made, MakeJob, Pair }

export type Request =
  | ({ type: 'estimate' } & Pair)
  | ({ type: 'make' } & MakeJob)
  | ({ type: 'open' } & Chain)
  | { type: 'rebuild'; start: number; run: Run }

export interface Reply {
  id: number
  result?: unknown
  trouble?: Trouble
}

/** Left alone, the thread lets tens of MiB of garbage gather. */
const LIMITS = { maxYoungGenerationSizeMb: 6 }

/** Starts its thread at once, and takes several requests at a time. */
export class Patcher implements AsyncDisposable {
  readonly #worker: Worker
  readonly #waiting = new Map<number, { resolve(result: unknown): void; reject(error: unknown): void }>()
  readonly #rebuilds = new Set<Promise<unknown>>()
  #lastId = 0
  /** Why the thread ended, or is about to. */
  #end?: { reason: unknown }

  /** Aborting is like `stop`. */
  constructor(signal?: AbortSignal) {
    const entry = createRequire(import.meta.url).resolve('#patch-worker')
    // The program's own flags, such as --input-type, are not meant for this entry.
    this.#worker = new Worker(entry, { execArgv: [], resourceLimits: LIMITS })
    const abort = () => void this.#stop(signal?.reason)
    this.#worker.on('message', ({ id, result, trouble }: Reply) => {
      if (trouble) this.#waiting.get(id)?.reject(errorFrom(trouble))
      else this.#waiting.get(id)?.resolve(result)
      this.#waiting.delete(id)
    })
    this.#worker.on('error', (reason) => (this.#end ??= { reason }))
    // Only now is it certain that nothing more is written.
    this.#worker.on('exit', () => {
      signal?.removeEventListener('abort', abort)
      for (const waiter of this.#waiting.values()) waiter.reject(this.#end?.reason)
    })
    if (signal?.aborted) abort()
    else signal?.addEventListener('abort', abort)
  }

  /** About how large the patch would be, from a few samples. Infinity if the base seems to be of no help. */
  estimate({ base, target }: Pair): Promise<number> {
    return this.#ask({ type: 'estimate', base: bare(base), target: bare(target) })
  }

  /** Returns nothing if the patch grows too large. Unless it succeeds, it leaves no file. */
  async make({ base, target, path, maxSize }: MakeJob): Promise<Made | undefined> {
    let made: Made | undefined
    try {
      made = await this.#ask<Made | undefined>({ type: 'make', base: bare(base), target: bare(target), path, maxSize })
      return made
    } finally {
      if (!made) await rm(path, { force: true })
    }
  }

  /** Says what `rebuild` reads from now on. If that cannot be opened, it rebuilds nothing. */
  open({ base, patches }: Chain): void {
    this.#ask({ type: 'open', base: bare(base), patches }).catch(() => {})
  }

  /**
   * Rebuilds a whole piece, whose first block is `start`. If it has its id, writes it and returns its blocks' hashes.
   * Bad data in the base or a patch is no error.
   */
  rebuild(start: number, run: Run): Promise<Uint8Array | undefined> {
    const rebuild = this.#ask<Uint8Array | undefined>({ type: 'rebuild', start, run })
    this.#rebuilds.add(rebuild)
    return rebuild.finally(() => this.#rebuilds.delete(rebuild))
  }

  /** Ends the thread as soon as the rebuilds that were asked for are done. All other requests fail. */
  stop(): Promise<void> {
    return this.#stop(new Error('the patcher was stopped'))
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop()
  }

  async #stop(reason: unknown): Promise<void> {
    this.#end ??= { reason }
    // A write that is cut off would leave its file's stamp open.
    await Promise.allSettled(this.#rebuilds)
    await this.#worker.terminate()
  }

  #ask<Result>(request: Request): Promise<Result> {
    if (this.#end) return Promise.reject(this.#end.reason)
    const id = ++this.#lastId
    this.#worker.postMessage({ id, request })
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }))
  }
}

/** Without whatever else the caller's objects hold, which would be copied to the thread. */
const bare = ({ manifest: { entries, pieceSize, pieceIds }, root }: Version): Version => ({
  manifest: { entries, pieceSize, pieceIds },
  root,
})
