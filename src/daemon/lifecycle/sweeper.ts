import { once } from 'node:events'
import pRetry from 'p-retry'
import { Batch } from '../../base/batch.ts'
import { BcastdError } from '../../base/errors.ts'
import type { Parts } from '../parts.ts'

type Deps = Pick<Parts, 'log' | 'shutdown' | 'mesh' | 'catalog' | 'store' | 'transfers'>

/** Drops the copies that no live name refers to: destroyed ones, and those of a publish that failed or crashed. */
export class Sweeper {
  readonly #deps: Deps
  /** Stored, and about to be named. */
  readonly #protected = new Set<{ digest: string }>()
  readonly #removals = new Map<string, Promise<void>>()

  constructor(deps: Deps) {
    this.#deps = deps
    const { catalog, store, transfers, shutdown } = deps
    // A patch can be here without its base. Destructions may come in thousands, and one look serves them all.
    const destroyed = new Batch(() => shutdown.background('drop patches', store.copies.dropIdlePatches()), setImmediate)
    catalog.on('retagged', (digest) => shutdown.background('label a tagged copy', this.#noteTags(digest)))
    catalog.on('destroyed', ({ digest }, reason) => {
      if (catalog.named(digest).length === 0) transfers.abort(digest, reason)
      destroyed.add(digest)
      shutdown.background('drop a destroyed broadcast', this.#settle(digest))
    })
  }

  start(): void {
    const { store, shutdown } = this.#deps
    const sweep = () => shutdown.background('sweep the store', this.#sweep())
    store.on('reopened', sweep)
    sweep()
  }

  /** Keeps a newly stored copy while `name` runs, and drops it afterwards if it has no name. */
  async whileNaming<Result>(digest: string, name: () => Promise<Result>): Promise<Result> {
    const protection = { digest }
    this.#protected.add(protection)
    try {
      await this.removalOf(digest)
      if (!this.#deps.store.holding(digest)?.complete) {
        throw new BcastdError('failed', 'the same content was being destroyed at that moment: publish it again')
      }
      return await name()
    } finally {
      this.#protected.delete(protection)
      await this.#settle(digest)
    }
  }

  /** Waits for any removal of it that has begun. */
  async removalOf(digest: string): Promise<void> {
    await this.#removals.get(digest)
  }

  /** Labels are read only if the database has missed a save of the store, so a move has to be one. */
  async #noteTags(digest: string): Promise<void> {
    const { copies } = this.#deps.store
    const copy = copies.get(digest)
    if (!copy) return
    copies.relabel(copy)
    await copies.save(copy)
  }

  async #settle(digest: string): Promise<void> {
    const { store, catalog, mesh, log } = this.#deps
    const holding = store.holding(digest)
    if (!holding || this.#removals.has(digest) || [...this.#protected].some((kept) => kept.digest === digest)) return
    const names = catalog.named(digest)
    if (names.length === 0) {
      const removal = store.remove(digest).finally(() => this.#removals.delete(digest))
      this.#removals.set(digest, removal)
      await removal
      log.info({ digest }, 'dropped a copy that has no name')
      return
    }
    if (!names.some(({ publisher }) => publisher === mesh.id)) await store.unpin(digest, 'publisher')
    store.relabel(digest)
  }

  /** Finishes what a crash interrupted, and names what a lost database has left without a name. */
  async #sweep(): Promise<void> {
    const { store, catalog, mesh, shutdown } = this.#deps
    const { signal } = shutdown
    const atStart = new Set(store.digests())
    await Promise.all([mesh.rejoined, store.recovery])
    if (!catalog.ready) await once(catalog, 'ready', { signal })
    // Recovery may have shown some to be patches, which need no name.
    for (const digest of store.digests().filter((found) => atStart.has(found))) {
      const options = { signal, retries: Infinity, maxTimeout: 60_000, unref: true }
      if (catalog.named(digest).length === 0) await pRetry(() => this.#settleNameless(digest), options)
      const isOwn = catalog.named(digest).some(({ publisher }) => publisher === mesh.id)
      if (isOwn && store.holding(digest)?.pins.includes('publisher') === false) await store.pin(digest, 'publisher')
    }
  }

  /** Throws while the cluster cannot say. */
  async #settleNameless(digest: string): Promise<void> {
    const { store, catalog, shutdown } = this.#deps
    try {
      await catalog.resolve(digest, { signal: shutdown.signal })
    } catch (error) {
      if (!(error instanceof BcastdError) || error.code === 'unreachable') throw error
      // A publish pins its copy before it names it, so this pin alone is the mark of one that was cut short.
      if (error.code === 'destroyed' || store.holding(digest)?.pins.join() === 'publisher') await this.#settle(digest)
      else await this.#nameAnew(digest)
    }
  }

  async #nameAnew(digest: string): Promise<void> {
    const { store, catalog, log, shutdown } = this.#deps
    const facts = store.copies.get(digest)?.facts
    if (!facts) return
    const { name } = await this.whileNaming(digest, () => catalog.publish(facts, shutdown.signal))
    log.warn({ digest, name }, `the name of ${facts.filename} was lost with the database: it is now ${name}`)
  }
}
