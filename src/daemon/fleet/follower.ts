import { LRUCache } from 'lru-cache'
import type { FollowStatus, HookResult } from '../../api/types.ts'
import { BcastdError, messageOf } from '../../base/errors.ts'
import { Scope } from '../../base/scope.ts'
import { waitAtMost } from '../../base/waiting.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { refOf } from '../../content/reference.ts'
import type { Follow } from '../../settings/settings.ts'
import type { Parts } from '../parts.ts'
import type { Readers } from '../read/readers.ts'
import { hookRetryDelay, Pause, retryDelay } from './backoff.ts'
import { type Audience, errorFor, type Pending, resultsFor } from './hook-results.ts'
import type { Hooks } from './hooks.ts'
import { Installation, type Installed } from './installation.ts'
import { VersionHooks } from './version-hooks.ts'
import { isWithdrawn, type Move } from './withdrawn.ts'

/** What the tag points at. */
interface Target {
  broadcast: BroadcastRecord
  hooks: VersionHooks
  /** Why the last try failed, unless it was for a check. */
  error?: string
  reached: boolean
  failures: number
}

/** A version on its way to the flip. The tag may have moved on from it. */
interface Arrival {
  target: Target
  scope: Scope
  isChecking: boolean
}

/** How long a fetch may stand still, or a check run, while a newer version waits. */
const STANDSTILL_MS = 4000
/** How long a node that has just started waits to hear of the moves that it missed. */
const CATCH_UP_MS = 3000
/** How many versions' results are kept once the tag has left them. */
const REMEMBERED_VERSIONS = 16

type Deps = Pick<Parts, 'log' | 'shutdown' | 'db' | 'catalog' | 'store'> & { readers: Readers; hooks: Hooks }

/**
 * Keeps up with one tag: fetches a version, checks it, installs it and starts its `exec`. If the tag moves on meanwhile,
 * it finishes that version and then skips to the newest, or a follower that is slower than the publisher would never flip.
 */
export class Follower {
  readonly #deps: Deps
  readonly #tag: string
  readonly #entries: Follow[]
  readonly #installation: Installation
  readonly #pause = new Pause()
  /** By `name@digest`. */
  readonly #remembered = new LRUCache<string, VersionHooks>({ max: REMEMBERED_VERSIONS })
  #target: Target | undefined
  /** The hooks of the version that is installed. */
  #current: VersionHooks | undefined
  #arriving: Arrival | undefined
  #executing: { version: Installed; scope: Scope } | undefined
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
    const { version } = this.#installation
    this.#current = version && this.#newHooks(version.ref, version.results)
    if (this.#current) this.#remembered.set(this.#current.version.ref, this.#current)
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
    this.#target = broadcast && {
      broadcast,
      hooks: this.#hooksForTarget(refOf(broadcast)),
      reached: false,
      failures: 0,
    }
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
    return this.#arriving?.target.hooks.version.ref === refOf(broadcast)
  }

  /** Looks at the links and the files. Undefined if the tag has never been set, or if its version is ready. */
  async pending(): Promise<Pending | undefined> {
    if (this.#target?.reached) await this.#installation.look()
    return this.#knownPending()
  }

  /**
   * The same for one digest, whose hooks may be at work though the tag has left it. A failure that is no longer tried
   * again still counts, unless it would hold up another tag that points there.
   */
  async pendingFor(digest: string, { isTagged }: { isTagged: boolean }): Promise<Pending | undefined> {
    if (this.wanted === digest) return this.pending()
    if (this.#arriving?.isChecking && this.#arriving.target.broadcast.digest === digest) return {}
    if (this.#executing?.version.digest === digest) return this.#pendingExec()
    const failure = isTagged ? undefined : this.#hooksOf(digest)?.failure
    return failure && { failure }
  }

  /** How the hooks went for the last version that had this digest. */
  resultsOf(digest: string): HookResult[] {
    return this.#hooksOf(digest)?.results ?? []
  }

  /** As far as it is known without a look at the disk. */
  async status(audience: Audience): Promise<FollowStatus> {
    const pending = await this.#knownPending()
    const error = (pending && errorFor(audience, pending)) ?? null
    const [wanted, current] = [this.#target?.hooks, this.#current]
    const named = (hooks?: VersionHooks) => hooks && { name: hooks.version.name, digest: hooks.version.digest }
    const results = [...new Set([current, wanted])].flatMap((hooks) => hooks?.results ?? [])
    return {
      tag: this.#tag,
      state: error ? 'failed' : pending ? 'fetching' : wanted ? 'ready' : 'absent',
      wanted: named(wanted),
      current: named(current),
      error,
      hooks: resultsFor(audience, results),
    }
  }

  /** Forgets why the last try failed, and does not wait for the next. */
  retryNow(digest: string): void {
    this.#hooksOf(digest)?.retryNow()
    if (this.#target?.broadcast.digest !== digest) return
    this.#target.error = undefined
    this.#pause.wake()
    this.#installation.retryNow()
  }

  async #knownPending(): Promise<Pending | undefined> {
    const target = this.#target
    if (target?.reached) return this.#pendingExec() ?? this.#installation.damage
    if (target) return target.error ? { error: target.error } : { failure: target.hooks.failure }
    const [move] = await this.#deps.catalog.history(this.#tag)
    return move && { error: `${this.#tag} points at ${move.name}, which is destroyed or has yet to be heard of` }
  }

  #pendingExec(): Pending | undefined {
    const isDue = !this.#installation.version?.hooksRan && this.#entries.some(({ exec }) => exec)
    return isDue ? { failure: this.#current?.failure } : undefined
  }

  #hooksOf(digest: string): VersionHooks | undefined {
    const known = [this.#target?.hooks, this.#current, ...this.#remembered.values()]
    return known.find((hooks) => hooks?.version.digest === digest)
  }

  /** A version that the tag comes back to is checked afresh, unless it is still here or on its way. */
  #hooksForTarget(ref: string): VersionHooks {
    const known = [this.#arriving?.target.hooks, this.#current].find((hooks) => hooks?.version.ref === ref)
    return known ?? this.#newHooks(ref)
  }

  #newHooks(ref: string, saved?: HookResult[]): VersionHooks {
    const [name = '', digest = ''] = ref.split('@')
    return new VersionHooks(this.#deps, {
      tag: this.#tag,
      entries: this.#entries,
      version: { name, digest, ref },
      saved,
    })
  }

  async #follow(): Promise<void> {
    const { catalog, shutdown } = this.#deps
    const { signal } = shutdown
    // Or it might flip to a version, or run its hook again, though that was rolled back while this node was down.
    if (this.#target) await waitAtMost(CATCH_UP_MS, signal, catalog.refreshTag(this.#tag, signal)).catch(() => {})
    while (!signal.aborted) {
      const target = this.#target
      if (!target || target.reached) {
        await this.#pause.take(signal)
        continue
      }
      await this.#try(target)
      if (target.reached || signal.aborted || target !== this.#target) continue
      shutdown.background('go on with the commands after a flip', this.#resumeExec())
      await this.#pause.take(signal, (target.error ? retryDelay : hookRetryDelay)(++target.failures))
    }
  }

  async #try(target: Target): Promise<void> {
    const { shutdown, log } = this.#deps
    using scope = new Scope([shutdown.signal])
    const arrival = (this.#arriving = { target, scope, isChecking: false })
    scope.defer(() => (this.#arriving = undefined))
    this.#watchForStandstill(arrival)
    try {
      target.reached = await this.#reach(arrival).catch(async (error: unknown) => {
        const isFull = error instanceof BcastdError && error.code === 'no-space'
        if (isFull && (await this.#installation.makeRoomFor(target.broadcast))) return this.#reach(arrival)
        throw error
      })
      this.#leftAtStandstill = false
    } catch (failure) {
      if (scope.signal.aborted || target !== this.#target) return
      const [error, { name }] = [messageOf(failure), target.broadcast]
      if (error !== target.error) log.warn({ tag: this.#tag, name, error }, 'cannot follow a tag yet')
      target.error = error
    }
  }

  /** Returns false if a check fails. Only the lease holds the version until then, so it leaves no pin behind. */
  #reach(arrival: Arrival): Promise<boolean> {
    const { readers, log } = this.#deps
    const { target, scope } = arrival
    const { broadcast, hooks } = target
    return readers.useWhole(broadcast, { signal: scope.signal }, async (path, signal) => {
      await this.#confirmWanted(signal)
      const isNew = hooks !== this.#current
      this.#remembered.set(hooks.version.ref, hooks)
      if (isNew && !(await this.#check(arrival, path, signal))) return false
      await this.#confirmWanted(signal)
      await this.#installation.install(broadcast, path, hooks.results)
      this.#current = hooks
      if (isNew) log.info({ tag: this.#tag, name: broadcast.name, path }, 'followed a tag')
      this.#startExec()
      return true
    })
  }

  async #check(arrival: Arrival, path: string, signal: AbortSignal): Promise<boolean> {
    const { target } = arrival
    arrival.isChecking = true
    const passed = await target.hooks.check(path, signal).finally(() => (arrival.isChecking = false))
    if (!passed) target.error = undefined
    return passed
  }

  /** Throws if a move that has been heard of ends this work. */
  async #confirmWanted(signal: AbortSignal): Promise<void> {
    await this.#reconsidered
    signal.throwIfAborted()
  }

  /** After a move: stops work on a version that was withdrawn, and a fetch that has further to go than the new one. */
  async #reconsider(): Promise<void> {
    const [arriving, executing] = [this.#arriving, this.#executing]
    if (!arriving && !executing) return
    const moves = await this.#deps.catalog.history(this.#tag)
    if (executing && executing === this.#executing && this.#isOver(executing.version, moves)) this.#stopExec()
    if (!arriving) return
    const { broadcast } = arriving.target
    const isFurther = this.#target && this.#missingBytes(this.#target.broadcast) < this.#missingBytes(broadcast)
    if (isFurther || isWithdrawn(refOf(broadcast), moves)) arriving.scope.abort()
  }

  #isOver({ ref, digest }: Installed, moves: Move[]): boolean {
    return isWithdrawn(ref, moves) || this.#deps.catalog.named(digest).length === 0
  }

  /** A version whose holders have gone, or whose check hangs, would otherwise hold up the next until a time limit. */
  #watchForStandstill(arrival: Arrival): void {
    const { target, scope } = arrival
    let missedBefore = this.#missingBytes(target.broadcast)
    const timer = setInterval(() => {
      const missing = this.#missingBytes(target.broadcast)
      const standsStill = (missing > 0 || arrival.isChecking) && missing === missedBefore
      missedBefore = missing
      if (!standsStill || this.#leftAtStandstill || this.wanted === target.broadcast.digest) return
      this.#leftAtStandstill = true
      scope.abort()
    }, STANDSTILL_MS)
    scope.defer(() => clearInterval(timer))
  }

  #missingBytes({ size, digest }: BroadcastRecord): number {
    return size - (this.#deps.store.holding(digest)?.heldBytes ?? 0)
  }

  /** Has the installed version's `exec` run, if it has yet to pass, in place of any other version's. */
  #startExec(): void {
    const { version, path } = this.#installation
    const hooks = this.#current
    if (this.#executing?.version !== version) this.#stopExec()
    if (!version || version.hooksRan || this.#executing || path === undefined || hooks?.version.ref !== version.ref)
      return
    const exec = async () => {
      using scope = new Scope([this.#deps.shutdown.signal])
      this.#executing = { version, scope }
      try {
        await hooks.exec(path, scope.signal)
        await this.#installation.noteHooksRan(version, hooks.results)
      } catch (error) {
        if (!scope.signal.aborted) throw error
      } finally {
        if (this.#executing?.scope === scope) this.#executing = undefined
      }
    }
    this.#deps.shutdown.background('run the commands after a flip', exec())
  }

  /** After a restart, the installed version's `exec` may still be due while the tag's own version cannot be reached. */
  async #resumeExec(): Promise<void> {
    const { version } = this.#installation
    if (!version || this.#executing || !this.#pendingExec()) return
    if (!this.#isOver(version, await this.#deps.catalog.history(this.#tag))) this.#startExec()
  }

  #stopExec(): void {
    this.#executing?.scope.abort()
    this.#executing = undefined
  }
}
