import pRetry from 'p-retry'
import type { Broadcast } from '../../catalog/catalog.ts'
import { messageOf } from '../../content/errors.ts'
import { refOf } from '../../content/reference.ts'
import { Scope } from '../../content/scope.ts'
import type { Follow } from '../../settings/settings.ts'
import type { Parts } from '../parts.ts'
import type { Readers } from '../read/readers.ts'
import { Table } from '../table.ts'
import { flipLink } from './flip-link.ts'
import { runHook } from './run-hook.ts'

export interface Pending {
  digest: string
  /** Why the last try failed. Another will follow. */
  error?: string
}

/** The version that the links point at. */
interface Applied {
  ref: string
  digest: string
  hooksRan: boolean
}

const MAX_RETRY_MS = 30_000

type Deps = Parts & { readers: Readers }

/** Keeps one tag fetched, its links flipped and its commands run. */
export class Follower {
  readonly #deps: Deps
  readonly #tag: string
  readonly #entries: Follow[]
  readonly #applied: Table<Applied>
  #target: { ref: string; scope: Scope } | undefined
  pending: Pending | undefined
  idle: Promise<unknown> = Promise.resolve()

  constructor(deps: Deps, { tag, entries }: { tag: string; entries: Follow[] }) {
    this.#deps = deps
    this.#tag = tag
    this.#entries = entries
    this.#applied = new Table(deps.db, 'follow')
  }

  /** Turns to the version that the tag points at now, and gives up any work on another. */
  update(): void {
    const { catalog, shutdown } = this.#deps
    const broadcast = catalog.current(this.#tag)
    if ((broadcast && refOf(broadcast)) === this.#target?.ref) return
    this.#target?.scope.abort()
    this.#target?.scope[Symbol.dispose]()
    this.#target = this.pending = undefined
    if (!broadcast) return

    const scope = new Scope([shutdown.signal])
    const pending = { digest: broadcast.digest }
    this.#target = { ref: refOf(broadcast), scope }
    this.pending = pending
    // It tries for ever, so it fails only by being given up.
    this.idle = this.idle.then(() => this.#persevere(broadcast, pending, scope.signal)).catch(() => {})
  }

  #persevere(broadcast: Broadcast, pending: Pending, signal: AbortSignal): Promise<void> {
    return pRetry(() => this.#apply(broadcast, signal), {
      signal,
      retries: Infinity,
      minTimeout: 500,
      maxTimeout: MAX_RETRY_MS,
      randomize: true,
      onFailedAttempt: ({ error }) => {
        if (signal.aborted || pending.error === error.message) return
        pending.error = error.message
        this.#deps.log.warn({ tag: this.#tag, name: broadcast.name, error: error.message }, 'cannot follow a tag yet')
      },
    })
  }

  async #apply(broadcast: Broadcast, signal: AbortSignal): Promise<void> {
    const { readers, log } = this.#deps
    const { name, digest } = broadcast
    const ref = refOf(broadcast)
    const before = await this.#applied.get(this.#tag)
    // Older versions are let go first, so a quota that holds two is enough.
    if (before?.digest !== digest) await this.#unpinAllBut([digest, before?.digest])
    const path = await readers.fetchWhole(broadcast, { pin: `follow:${this.#tag}`, signal })

    signal.throwIfAborted()
    for (const { link } of this.#entries) if (link) await flipLink(link, path)
    const isNews = before?.ref !== ref || !before.hooksRan
    if (isNews) await this.#applied.put(this.#tag, { ref, digest, hooksRan: false })
    signal.throwIfAborted()
    this.pending = undefined
    if (!isNews) return

    log.info({ tag: this.#tag, name, path }, 'followed a tag')
    for (const { exec, link = '' } of this.#entries) {
      if (!exec) continue
      await runHook(exec, { tag: this.#tag, name, digest, ref, path, link }, signal).catch((error: unknown) => {
        signal.throwIfAborted()
        log.error({ tag: this.#tag, name, error: messageOf(error) }, 'the command after a flip failed')
      })
    }
    await this.#applied.put(this.#tag, { ref, digest, hooksRan: true })
  }

  async #unpinAllBut(kept: (string | undefined)[]): Promise<void> {
    const { store } = this.#deps
    const pin = `follow:${this.#tag}` as const
    for (const digest of store.digests()) {
      if (!kept.includes(digest) && store.holding(digest)?.pins.includes(pin)) await store.unpin(digest, pin)
    }
  }
}
