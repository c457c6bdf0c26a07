import { EventEmitter } from 'node:events'
import { LRUCache } from 'lru-cache'
import { BcastdError } from '../../base/errors.ts'
import { Scope } from '../../base/scope.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { refOf } from '../../content/reference.ts'
import type { Pin } from '../../store/store.ts'
import type { Lease } from '../../transfer/lease.ts'
import { isHolder } from '../advertising.ts'
import type { Parts } from '../parts.ts'

type Deps = Pick<Parts, 'mesh' | 'catalog' | 'store' | 'transfers'>

/** Lends out broadcasts by name. Transfers know only digests, and two names with one digest are destroyed apart. */
export class Readers extends EventEmitter<{ failed: [BcastdError] }> {
  readonly #deps: Deps
  readonly #open = new Map<Scope, string>()
  readonly #failures = new LRUCache<string, string>({ max: 1000 })

  constructor(deps: Deps) {
    super()
    this.#deps = deps
    deps.catalog.on('destroyed', (destroyed, reason) => {
      for (const [scope, ref] of this.#open) if (ref === refOf(destroyed)) scope.abort(reason)
    })
  }

  /** The copy is safe from eviction while `work` runs. Its signal aborts if the name is destroyed. */
  async use<Result>(
    broadcast: BroadcastRecord,
    { signal, waitMs }: { signal: AbortSignal; waitMs?: number },
    work: (lease: Lease, signal: AbortSignal) => Result | Promise<Result>,
  ): Promise<Result> {
    const { catalog, transfers, store, mesh } = this.#deps
    const wasHolder = isHolder(store, broadcast.digest)
    using scope = new Scope([signal])
    this.#open.set(scope, refOf(broadcast))
    let lease: Lease | undefined
    try {
      // It may have been destroyed since the caller looked it up.
      await catalog.resolve(refOf(broadcast), { signal })
      lease = await transfers.open(broadcast, { signal: scope.signal, waitMs })
      return await work(lease, scope.signal)
    } catch (error) {
      scope.signal.throwIfAborted()
      if (error instanceof BcastdError && error.code !== 'usage' && error.code !== 'path') {
        this.#failures.set(broadcast.digest, error.message)
        this.emit('failed', error)
      }
      throw error
    } finally {
      lease?.release()
      this.#open.delete(scope)
      // The manifest's own record was skipped if no content had come by the time that it was due.
      if (!wasHolder) mesh.providers.announce([broadcast.digest], { first: true })
    }
  }

  /** Fetches all of it for the node's own sake, and returns its path. With a pin, it is on disk by then. */
  fetchWhole(broadcast: BroadcastRecord, options: { pin?: Pin; signal: AbortSignal }): Promise<string> {
    return this.useWhole(broadcast, options, (path) => path)
  }

  /** The same, and keeps it from eviction while `work` runs. */
  useWhole<Result>(
    broadcast: BroadcastRecord,
    { pin, signal }: { pin?: Pin; signal: AbortSignal },
    work: (path: string, signal: AbortSignal) => Result | Promise<Result>,
  ): Promise<Result> {
    return this.use(broadcast, { signal }, async (lease, signal) => {
      await lease.fetch({ signal })
      await Promise.all([pin && this.#deps.store.pin(broadcast.digest, pin), lease.leaveTick()])
      this.forgetFailure(broadcast.digest)
      return work((await lease.placeOf()).path, signal)
    })
  }

  /** Why the last fetch of it failed, unless one has worked since. */
  failureOf(digest: string): string | undefined {
    return this.#failures.get(digest)
  }

  forgetFailure(digest: string): void {
    this.#failures.delete(digest)
  }
}
