// A fetch comes here before it asks for blocks. If this node holds an earlier version, the patches from there on are
// fetched like any content, and pieces are rebuilt from them. Whatever goes wrong only leaves more blocks to fetch.
import type { Logger } from 'pino'
import { usableCores } from '../../base/cores.ts'
import { messageOf } from '../../base/errors.ts'
import type { RangeSet } from '../../base/range-set.ts'
import type { Scope } from '../../base/scope.ts'
import { until } from '../../base/waiting.ts'
import { MIB } from '../../content/limits.ts'
import type { Settings } from '../../settings/settings.ts'
import type { Copy } from '../../store/copy.ts'
import type { Store } from '../../store/store.ts'
import type { Volume } from '../../store/volume.ts'
import type { Wanted } from '../subject.ts'
import { Attempt, type AttemptDeps } from './attempt.ts'
import { LEAST_PATCHED_BYTES } from './budget.ts'
import { routeTo } from './route.ts'
import { downloadUnlessSlow } from './slowness.ts'

export interface PatchingDeps extends AttemptDeps {
  store: Store
  log: Logger
  named: (digest: string) => Wanted[]
}

export interface PatchRequest {
  name: string
  copy: Copy
  volume: Volume
  blocks: RangeSet
  signal: AbortSignal
  /** Gets some of the blocks without a patch. */
  download: (blocks: RangeSet, scope: Scope) => Promise<void>
  /** Told of each attempt that works for this reader, whoever began it. */
  onAttempt: (attempt: Attempt) => void
}

/** A patch is for all of a broadcast, so it is of no use to a reader who lacks less than this share. */
const LEAST_SHARE = 1 / 32
/** A base may be partial, as after `--only`, if it has this share of as many bytes as are wanted. */
const LEAST_BASE_SHARE = 0.9
/** A shorter download shows the link's delay rather than its rate. */
const LEAST_MEASURED_BYTES = 4 * MIB
/** A download may start slowly, so it is left for a patch only if that would beat one this much faster. */
const SWITCH_MARGIN = 1.5
/** About what repays starting one. */
const BYTES_PER_THREAD = 64 * MIB
const MAX_THREADS = 4

export class Patching {
  /** Since the node started. */
  readonly total = { patchBytes: 0, savedBytes: 0 }
  readonly #deps: PatchingDeps
  readonly #running = new Map<Copy, { attempt: Attempt; ended: Promise<void> }>()
  readonly #saved = new WeakMap<Copy, number>()
  readonly #threads: Settings['threads']
  #linkRate?: number

  constructor(deps: PatchingDeps, { threads }: Pick<Settings, 'threads'>) {
    this.#deps = deps
    this.#threads = threads
  }

  /** What patches have saved on a copy since the node started. */
  savedOn(copy: Copy): number {
    return (this.#saved.get(copy) ?? 0) + (this.#running.get(copy)?.attempt.savedBytes ?? 0)
  }

  /** The last download is the best guess at how fast the next would be. */
  noteDownload(bytes: number, ms: number): void {
    if (bytes >= LEAST_MEASURED_BYTES) this.#linkRate = (1000 * bytes) / ms
  }

  /** Rebuilds as many of the blocks as it pays to. It fails only by being aborted, or if `download` does. */
  async patch(request: PatchRequest): Promise<void> {
    const attempt = await this.#attempt(request)
    if (!attempt) return
    const isSlow = (rate: number) => attempt.wouldPay({ bytes: missingBytes(request), linkRate: SWITCH_MARGIN * rate })
    if (!isSlow(0)) return
    // The patch lost to the rate of an earlier download, which this one may not come near.
    const rate = await downloadUnlessSlow({ ...request, isSlow })
    if (rate === undefined) return
    this.#linkRate = rate
    await this.#attempt(request)
  }

  /** Joins the one that is under way, or makes one if there is a base. */
  async #attempt(request: PatchRequest): Promise<Attempt | undefined> {
    const { copy, signal, onAttempt } = request
    for (let other = this.#running.get(copy); other; other = this.#running.get(copy)) {
      // A reader who wants far less would be held up by it.
      if (2 * missingBytes(request) < other.attempt.remainingBytes) return undefined
      onAttempt(other.attempt)
      await until(other.ended, signal)
      // If it worked, it may have been for another selection.
      if (other.attempt.state === 'ended' && other.attempt.rebuiltBytes === 0) return other.attempt
    }
    signal.throwIfAborted()
    const attempt = this.#plan(request)
    if (!attempt) return undefined
    const ended = this.#run(attempt, request)
    this.#running.set(copy, { attempt, ended })
    onAttempt(attempt)
    await ended
    signal.throwIfAborted()
    return attempt
  }

  #plan(request: PatchRequest): Attempt | undefined {
    const { store, named } = this.#deps
    const { copy, volume, blocks } = request
    const { layout } = volume
    const missing = missingBytes(request)
    if (missing < Math.max(LEAST_PATCHED_BYTES, LEAST_SHARE * layout.size)) return undefined
    const isHeld = (digest: string) => {
      const other = store.copies.get(digest)
      return other?.size !== undefined && other.holdings.heldBytes >= LEAST_BASE_SHARE * Math.min(missing, other.size)
    }
    const route = routeTo(copy.digest, { named, isHeld })
    const base = route[0] && store.copies.get(route[0].base)
    if (!base) return undefined

    // A piece is checked as a whole, and one that some copy has is better taken from there.
    const lacking = new Set(Array.from(layout.splitByPiece(blocks.minus(volume.held)), ({ piece }) => piece))
    const pieces = [...lacking].filter(
      (piece) => blocks.covers(...layout.blocksOfPiece(piece)) && !store.holds(volume.pieceId(piece)),
    )
    const bytes = Math.min(
      missing,
      pieces.reduce((sum, piece) => sum + layout.sizeOfPiece(piece), 0),
    )
    if (bytes < LEAST_PATCHED_BYTES) return undefined
    const mostThreads = Math.min(MAX_THREADS, this.#threads === 'auto' ? usableCores() : this.#threads)
    const threads = Math.min(mostThreads, Math.ceil(bytes / BYTES_PER_THREAD))
    const prospect = { bytes, patches: route.length, threads, linkRate: this.#linkRate }
    return new Attempt(this.#deps, { base, route, volume, pieces, ...prospect })
  }

  async #run(attempt: Attempt, { name, copy, signal }: PatchRequest): Promise<void> {
    const { store, log } = this.#deps
    try {
      await store.space.dispensably({ uses: [attempt.base], signal }, (signal) => attempt.run(signal))
    } catch (error) {
      if (!signal.aborted) log.info({ name, error: messageOf(error) }, `gave up patching ${name}`)
    }
    await store.copies.dropIdlePatches().catch((error: unknown) => log.warn(`cannot drop a patch: ${messageOf(error)}`))
    this.#saved.set(copy, this.savedOn(copy))
    this.#running.delete(copy)
    attempt.state = signal.aborted ? 'abandoned' : 'ended'
    this.total.patchBytes += attempt.patchBytes
    this.total.savedBytes += attempt.savedBytes
  }
}

const missingBytes = ({ volume, blocks }: PatchRequest): number => volume.layout.sizeOfBlocks(blocks.minus(volume.held))
