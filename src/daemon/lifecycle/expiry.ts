import { BcastdError, messageOf } from '../../base/errors.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { refOf } from '../../content/reference.ts'
import type { Parts } from '../parts.ts'
import type { Needs } from './needs.ts'

/** How long bytes are kept for a member that is away, and may have tagged them or be serving them. */
const PATIENCE_MS = 24 * 60 * 60_000
/** As many as fit one question. */
const AT_ONCE = 1000

type Deps = Pick<Parts, 'log' | 'shutdown' | 'mesh' | 'catalog'> & { needs: Needs }

/**
 * Ends broadcasts whose ttl is over, in two steps. One that no node within reach needs is hidden, which can be undone.
 * It is destroyed once every member that could know of it has said that it does not need it either.
 */
export class Expiry {
  readonly #deps: Deps
  readonly #needs: Needs
  /** When each expiry was first kept waiting. In a fleet whose nodes come and go, someone has always just left. */
  readonly #waitingSince = new WeakMap<object, number>()

  constructor(deps: Deps) {
    this.#deps = deps
    this.#needs = deps.needs
  }

  /** Takes each `name@digest` as far as it can go now. `forget` is called for those that do not exist. */
  async end(refs: string[], forget: (ref: string) => Promise<void>): Promise<void> {
    const { catalog, mesh } = this.#deps
    await mesh.rejoined
    const unneeded: BroadcastRecord[] = []
    for (const ref of refs) {
      const broadcast = catalog.expiries.find(ref)
      if (broadcast && !this.#needs.has(broadcast)) unneeded.push(broadcast)
      if (!broadcast && (await this.#isVoid(ref))) await forget(ref)
    }
    while (unneeded.length > 0) {
      const batch = unneeded.splice(0, AT_ONCE)
      await this.#hide(batch.filter((broadcast) => !catalog.expiries.of(broadcast)))
      await this.#destroy(batch.filter((broadcast) => catalog.expiries.of(broadcast)))
    }
  }

  async #hide(broadcasts: BroadcastRecord[]): Promise<void> {
    if (broadcasts.length === 0) return
    const { catalog, shutdown } = this.#deps
    const { needed } = await this.#needs.canvass(broadcasts, 0)
    for (const broadcast of broadcasts) {
      if (!needed.has(refOf(broadcast))) shutdown.background('save an expiry', catalog.expiries.expire(broadcast))
    }
  }

  async #destroy(hidden: BroadcastRecord[]): Promise<void> {
    if (hidden.length === 0) return
    const { catalog, log } = this.#deps
    const asked = new Map(hidden.map((broadcast) => [broadcast, catalog.expiries.of(broadcast)]))
    const longest = Math.max(...hidden.map((broadcast) => this.#mattersForMs(broadcast)))
    const { needed, unheardForMs } = await this.#needs.canvass(hidden, longest)
    for (const [broadcast, expiry] of asked) {
      if (!expiry || catalog.expiries.of(broadcast) !== expiry || needed.has(refOf(broadcast))) continue
      const { name } = broadcast
      if (unheardForMs < this.#mattersForMs(broadcast) && this.#waits(expiry, name)) continue
      await catalog.expiries.destroy(broadcast)
      log.info({ name }, 'destroyed at the end of its ttl')
    }
  }

  /** A member that has been away for longer is given up on, or left before this was published. */
  #mattersForMs({ publisher, publishedAt }: BroadcastRecord): number {
    const ageMs = Date.now() - publishedAt
    return publisher === this.#deps.mesh.id && ageMs >= 0 ? Math.min(ageMs, PATIENCE_MS) : PATIENCE_MS
  }

  #waits(expiry: object, name: string): boolean {
    const since = this.#waitingSince.get(expiry)
    if (since !== undefined) return performance.now() - since < PATIENCE_MS
    this.#waitingSince.set(expiry, performance.now())
    this.#deps.log.info({ name }, 'its ttl has ended, but its bytes stay for a member that is away')
    return true
  }

  /** It is unknown if its publish failed between saving the lifetime and saving the name. */
  async #isVoid(ref: string): Promise<boolean> {
    const { catalog, log, shutdown } = this.#deps
    try {
      await catalog.resolve(ref, { signal: shutdown.signal })
    } catch (error) {
      shutdown.signal.throwIfAborted()
      if (error instanceof BcastdError && ['destroyed', 'unknown'].includes(error.code))
        return !catalog.expiries.find(ref)
      log.warn({ ref, error: messageOf(error) }, 'cannot destroy it yet, though its ttl has ended')
    }
    return false
  }
}
