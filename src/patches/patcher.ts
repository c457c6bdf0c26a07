// patches/ makes and applies patches, and knows nothing of how versions are kept or how patches travel. A patch
// rebuilds a target from a base, in segments that stand alone. It is only a hint: each piece is checked against its id.
// make.ts and rebuilder.ts do the work, on the thread that a Patcher starts. See docs/formats/patches.md.
import { addAbortListener } from 'node:events'
import { rm } from 'node:fs/promises'
import { Remote } from '../base/workers.ts'
import type { Run } from '../blocks/jobs.ts'
import type { Made, MakeJob, Pair } from './make.ts'
import type { Chain } from './rebuilder.ts'
import type { Version } from './version.ts'
import type { PatchWorker } from './worker.ts'

export type { Chain, Made, MakeJob, Pair }

/** Starts its thread at once, and takes several requests at a time. */
export class Patcher implements AsyncDisposable {
  readonly #worker = new Remote<PatchWorker>('#patch-worker')
  /** One that is cut off would leave its file's stamp open. */
  readonly #rebuilds = new Set<Promise<unknown>>()
  readonly #listener?: Disposable

  /** Aborting is like `stop`. */
  constructor(signal?: AbortSignal) {
    this.#listener = signal && addAbortListener(signal, () => void this.stop(signal.reason))
  }

  /** About how large the patch would be, from a few samples. Infinity if the base seems to be of no help. */
  estimate({ base, target }: Pair): Promise<number> {
    return this.#worker.call('estimatePatch', { base: bare(base), target: bare(target) })
  }

  /** Returns nothing if the patch grows too large. Unless it succeeds, it leaves no file. */
  async make(job: MakeJob): Promise<Made | undefined> {
    let made: Made | undefined
    try {
      made = await this.#worker.call('makePatch', { ...job, base: bare(job.base), target: bare(job.target) })
      return made
    } finally {
      if (!made) await rm(job.path, { force: true })
    }
  }

  /** Says what `rebuild` reads from now on. If that cannot be opened, it rebuilds nothing. */
  open({ base, patches }: Chain): void {
    this.#worker.call('open', { base: bare(base), patches }).catch(() => {})
  }

  /**
   * Rebuilds a whole piece, whose first block is `start`. If it has its id, writes it and returns its blocks' hashes.
   * Bad data in the base or a patch is no error.
   */
  rebuild(start: number, run: Run): Promise<Uint8Array | undefined> {
    const rebuild = this.#worker.call('rebuild', start, run)
    this.#rebuilds.add(rebuild)
    return rebuild.finally(() => this.#rebuilds.delete(rebuild))
  }

  /** Ends the thread as soon as the rebuilds that were asked for are done. All other requests fail. */
  stop(reason?: unknown): Promise<void> {
    this.#listener?.[Symbol.dispose]()
    return this.#worker.stop(reason, this.#rebuilds)
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop()
  }
}

/** Without whatever else the caller's objects hold, which would be copied to the thread. */
const bare = ({ manifest: { entries, pieceSize, pieceIds }, root }: Version): Version => ({
  manifest: { entries, pieceSize, pieceIds },
  root,
})
