import { BcastdError, messageOf } from '../../base/errors.ts'
import { Scope } from '../../base/scope.ts'
import { waitAtMost } from '../../base/waiting.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { refOf } from '../../content/reference.ts'
import type { Follow } from '../../settings/settings.ts'
import type { Parts } from '../parts.ts'
import type { Readers } from '../read/readers.ts'
import { Pause, retryDelay } from './backoff.ts'
import type { Hooks } from './hooks.ts'
import { Installation, type Installed, type Pending } from './installation.ts'
import { isWithdrawn } from './withdrawn.ts'

/** What the tag points at. */
interface Target extends Pending {
  broadcast: BroadcastRecord
  reached: boolean
  failures: number
}

/** How long a fetch may stand still while a newer version waits. */
const STANDSTILL_MS = 4000
/** How long a node that has just started waits to hear of the moves that it missed. */
const CATCH_UP_MS = 3000

type Deps = Pick<Parts, 'log' | 'shutdown' | 'db' | 'catalog' | 'store'> & { readers: Readers; hooks: Hooks }

/**
 * Keeps up with one tag: fetches a version, installs it and starts its hooks. If the tag moves on meanwhile, it finishes
 * that version and then skips to the newest, or a follower that is slower than the publisher would never flip.
 */
export class Follower {
  readonly #deps: Deps
  readonly #tag: string
  readonly #entries: Follow[]
  readonly #installation: Installation
  readonly #pause = new Pause()
  #target: Target | undefined
  #fetching: { broadcast: BroadcastRecord; scope: Scope } | undefined
  #runningHooks: { version: Installed; scope: Scope } | undefined
  #reconsidered: Promise<unknown> = Promise.resolve()
  /** Never twice running, so versions that are merely slow to begin still arrive. */
  #leftAtStandstill = false

  constructor(deps: Deps, { tag, entries }: { tag: string; entries: Follow[] }) {
    this.#deps = deps
    this.#tag = tag
    this.#entries = entries
    this.#installation = new Installation(deps, { tag, links: entries.flatMap(({ link }) => link ?? []) })
  }

  async start(): Promise<void> {
    const { shutdown } = this.#deps
    await this.#installation.load()
    this.update()
    const loops = Promise.all([this.#follow(), this.#installation.guard()])
    shutdown.background('follow a tag', loops)
    shutdown.defer('follower', () => loops)
  }

  /** Takes note of where the tag points now. */
  update(): void {
    const { catalog, shutdown } = this.#deps
    const broadcast = catalog.current(this.#tag)
    if ((broadcast && refOf(broadcast)) === (this.#target && refOf(this.#target.broadcast))) return
    this.#target = broadcast && { broadcast, reached: false, failures: 0 }
    const reconsidering = this.#reconsidered.then(() => this.#reconsider())
    shutdown.background("weigh a tag's move", reconsidering)
    this.#reconsidered = reconsidering.catch(() => {})
    this.#pause.wake()
  }

  /** The digest that the tag points at. */
  get wanted(): string | undefined {
    return this.#target?.broadcast.digest
  }

  isFetching(broadcast: BroadcastRecord): boolean {
    return this.#fetching !== undefined && refOf(this.#fetching.broadcast) === refOf(broadcast)
  }

  /** Undefined if the tag has never been set, or if its version is whole and the links lead to it. */
  async pending(): Promise<Pending | undefined> {
    if (this.#target) return this.#target.reached ? this.#installation.check() : this.#target
    const [move] = await this.#deps.catalog.history(this.#tag)
    return move && { error: `${this.#tag} points at ${move.name}, which is destroyed or has yet to be heard of` }
  }

  /** Forgets why the last try failed, and does not wait for the next. */
  retryNow(): void {
    if (this.#target) this.#target.error = undefined
    this.#pause.wake()
    this.#installation.retryNow()
  }

  async #follow(): Promise<void> {
    const { catalog, shutdown, log } = this.#deps
    const { signal } = shutdown
    // Or it might flip to a version, or run its hook again, though that was rolled back while this node was down.
    if (this.#target) await waitAtMost(CATCH_UP_MS, signal, catalog.refreshTag(this.#tag, signal)).catch(() => {})
    while (!signal.aborted) {
      const target = this.#target
      if (!target || target.reached) {
        await this.#pause.take(signal)
        continue
      }
      try {
        await this.#reach(target.broadcast)
        target.reached = true
      } catch (failure) {
        if (signal.aborted || target !== this.#target) continue
        const [error, { name }] = [messageOf(failure), target.broadcast]
        if (error !== target.error) log.warn({ tag: this.#tag, name, error }, 'cannot follow a tag yet')
        target.error = error
        await this.#pause.take(signal, retryDelay(++target.failures))
      }
    }
  }

  async #reach(broadcast: BroadcastRecord): Promise<void> {
    const path = await this.#fetch(broadcast)
    this.#leftAtStandstill = false
    await this.#installation.install(broadcast, path)
    const version = this.#installation.version!
    if (this.#runningHooks?.version !== version) this.#stopHooks()
    if (version.hooksRan || this.#runningHooks) return
    this.#deps.log.info({ tag: this.#tag, name: broadcast.name, path }, 'followed a tag')
    this.#deps.shutdown.background('run the commands after a flip', this.#runHooks(version, broadcast, path))
  }

  async #fetch(broadcast: BroadcastRecord): Promise<string> {
    const { readers, shutdown } = this.#deps
    using scope = new Scope([shutdown.signal])
    this.#fetching = { broadcast, scope }
    scope.defer(() => (this.#fetching = undefined))
    this.#watchForStandstill(broadcast, scope)
    const fetchWhole = () => readers.fetchWhole(broadcast, { pin: this.#installation.pin, signal: scope.signal })
    const path = await fetchWhole().catch(async (error: unknown) => {
      const isFull = error instanceof BcastdError && error.code === 'no-space'
      if (isFull && (await this.#installation.makeRoomFor(broadcast))) return fetchWhole()
      throw error
    })
    await this.#reconsidered
    scope.signal.throwIfAborted()
    return path
  }

  /** After a move: stops work on a version that was withdrawn, and a fetch that has further to go than the new one. */
  async #reconsider(): Promise<void> {
    const [fetching, hooks] = [this.#fetching, this.#runningHooks]
    if (!fetching && !hooks) return
    const { catalog } = this.#deps
    const moves = await catalog.history(this.#tag)
    const isOver = ({ ref, digest }: Installed) => isWithdrawn(ref, moves) || catalog.named(digest).length === 0
    if (hooks && hooks === this.#runningHooks && isOver(hooks.version)) this.#stopHooks()
    if (!fetching) return
    const isFurther =
      this.#target && this.#missingBytes(this.#target.broadcast) < this.#missingBytes(fetching.broadcast)
    if (isFurther || isWithdrawn(refOf(fetching.broadcast), moves)) fetching.scope.abort()
  }

  /** A version whose holders have gone would otherwise hold up the next for all of `stall_timeout`. */
  #watchForStandstill(broadcast: BroadcastRecord, scope: Scope): void {
    let missedBefore = this.#missingBytes(broadcast)
    const timer = setInterval(() => {
      const missing = this.#missingBytes(broadcast)
      const standsStill = missing > 0 && missing === missedBefore
      missedBefore = missing
      if (!standsStill || this.#leftAtStandstill || this.wanted === broadcast.digest) return
      this.#leftAtStandstill = true
      scope.abort()
    }, STANDSTILL_MS)
    scope.defer(() => clearInterval(timer))
  }

  #missingBytes({ size, digest }: BroadcastRecord): number {
    return size - (this.#deps.store.holding(digest)?.heldBytes ?? 0)
  }

  async #runHooks(version: Installed, { name }: BroadcastRecord, path: string): Promise<void> {
    const { hooks, shutdown } = this.#deps
    using scope = new Scope([shutdown.signal])
    this.#runningHooks = { version, scope }
    const facts = { tag: this.#tag, name, digest: version.digest, ref: version.ref, path }
    const commands = this.#entries.flatMap(({ exec, link = '' }) => (exec ? { exec, facts: { ...facts, link } } : []))
    try {
      await hooks.run(this.#tag, commands, scope.signal)
      await this.#installation.noteHooksRan(version)
    } catch (error) {
      if (!scope.signal.aborted) throw error
    } finally {
      if (this.#runningHooks?.scope === scope) this.#runningHooks = undefined
    }
  }

  #stopHooks(): void {
    this.#runningHooks?.scope.abort()
    this.#runningHooks = undefined
  }
}
