import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'
import { messageOf } from '../base/errors.ts'
import type { Copies } from './copies.ts'
import type { Copy } from './copy.ts'

export type Sight = 'whole' | 'lacking' | 'unsure'

/** Within the time that other nodes wait for an answer. */
const ANSWER_MS = 500
/** Where every look takes longer than that, one stands for this many times as long, or nobody would get its result. */
const LASTING = 5
/** And until the next round of a survey, which a silent node holds up for 5 s. */
const MIN_LASTING_MS = 6000

interface Seen {
  isWhole: boolean
  tookMs: number
  standsUntil: number
}

/** Looks at copies' files, so that what the node says of them is true. One look serves all who ask while it lasts. */
export class Looks {
  readonly #copies: Copies
  readonly #log: Logger
  readonly #stopping = new AbortController()
  readonly #running = new Map<Copy, Promise<void>>()
  readonly #seen = new WeakMap<Copy, Seen>()

  constructor({ copies, log }: { copies: Copies; log: Logger }) {
    this.#copies = copies
    this.#log = log
  }

  async sightOf(copy: Copy): Promise<Sight> {
    if (performance.now() > (this.#seen.get(copy)?.standsUntil ?? 0)) {
      const timer = new AbortController()
      const late = sleep(ANSWER_MS, true, { signal: timer.signal })
      if (await Promise.race([this.look(copy), late]).finally(() => timer.abort()))
        return copy.complete ? 'unsure' : 'lacking'
    }
    return copy.complete && this.#seen.get(copy)?.isWhole ? 'whole' : 'lacking'
  }

  /** Never fails. */
  look(copy: Copy): Promise<void> {
    const look = this.#running.get(copy) ?? this.#look(copy).finally(() => this.#running.delete(copy))
    this.#running.set(copy, look)
    return look
  }

  async stop(): Promise<void> {
    this.#stopping.abort()
    await Promise.all(this.#running.values())
  }

  async #look(copy: Copy): Promise<void> {
    const { signal } = this.#stopping
    if (signal.aborted || copy.removed) return
    const began = performance.now()
    const release = copy.retain()
    const lastTookMs = this.#seen.get(copy)?.tookMs ?? 0
    const seen = { isWhole: false, tookMs: 0, standsUntil: 0 }
    this.#seen.set(copy, seen)
    try {
      seen.isWhole = await isWhole(copy, signal)
    } catch (error) {
      if (!signal.aborted && !copy.removed)
        this.#log.warn({ digest: copy.digest, error: messageOf(error) }, 'cannot check a copy')
    } finally {
      seen.tookMs = performance.now() - began
      // One slow look may only have had files to hash, and then the next is quick.
      const usualMs = Math.min(seen.tookMs, lastTookMs)
      if (copy.complete && usualMs > ANSWER_MS)
        seen.standsUntil = performance.now() + Math.max(LASTING * usualMs, MIN_LASTING_MS)
      if (copy.loadedStamps?.unsaved) this.#copies.touch(copy)
      release()
    }
  }
}

async function isWhole(copy: Copy, signal: AbortSignal): Promise<boolean> {
  copy.recheckManifest()
  const content = copy.content()
  if (!content) return false
  const { files, manifest, volume } = content
  await volume.flush()
  await files.scan(manifest.entries, { signal })
  return copy.complete && (await files.seal(manifest.entries))
}
