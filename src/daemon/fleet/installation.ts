import { existsSync } from 'node:fs'
import { readlink } from 'node:fs/promises'
import PQueue from 'p-queue'
import type { HookResult } from '../../api/types.ts'
import { messageOf } from '../../base/errors.ts'
import { Scope } from '../../base/scope.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { refOf } from '../../content/reference.ts'
import type { Pin } from '../../store/store.ts'
import type { Parts } from '../parts.ts'
import type { Readers } from '../read/readers.ts'
import { JsonTable } from '../table.ts'
import { Pause, retryDelay } from './backoff.ts'
import { flipLink } from './flip-link.ts'
import type { Pending } from './hook-results.ts'

/** The version that the links point at. */
export interface Installed {
  ref: string
  digest: string
  /** Whether every `exec` has passed. */
  hooksRan: boolean
  /** Of its checks, and of `exec` too once all have passed. */
  results?: HookResult[]
}

const MIN_CHECK_INTERVAL_MS = 5000
const MAX_CHECK_INTERVAL_MS = 60_000
/** The rest after a check, as a multiple of the time that it took. A tree of many files is looked at less often. */
const REST_FACTOR = 200

type Deps = Pick<Parts, 'log' | 'shutdown' | 'db' | 'catalog' | 'store'> & { readers: Readers }

/** The version of one tag that is in place on this node: its links, its pins, and mending them when they break. */
export class Installation {
  version: Installed | undefined
  readonly #pin: Pin
  readonly #deps: Deps
  readonly #tag: string
  readonly #links: string[]
  readonly #saved: JsonTable<Installed>
  /** A flip to a new version and the mending of the old one must not cross. */
  readonly #changes = new PQueue({ concurrency: 1 })
  readonly #pause = new Pause()
  #path: string | undefined
  #damage: Pending | undefined
  #mending: Scope | undefined

  constructor(deps: Deps, { tag, links }: { tag: string; links: string[] }) {
    this.#deps = deps
    this.#tag = tag
    this.#links = links
    this.#saved = new JsonTable(deps.db, 'follow')
    this.#pin = `follow:${tag}`
  }

  /** Where the version lies. Unknown after a start, until it has been looked at. */
  get path(): string | undefined {
    return this.#path
  }

  /** What the last look found wrong, until it is mended. */
  get damage(): Pending | undefined {
    return this.#damage
  }

  async load(): Promise<void> {
    this.version = await this.#saved.get(this.#tag)
    // A database that was put back from an older copy does not know where the links have gone since.
    for (const digest of await this.#linked()) await this.#deps.store.pin(digest, this.#pin)
  }

  /** Pins a version that is whole at `path`, and flips the links to it. The one before it stays pinned, for a rollback. */
  install(broadcast: BroadcastRecord, path: string, results: HookResult[]): Promise<void> {
    return this.#changes.add(async () => {
      const { digest } = broadcast
      const before = this.version
      const linked = (await this.#linked()).filter((other) => other !== digest)
      await this.#deps.store.pin(digest, this.#pin)
      await this.#flip(path)
      if (before?.digest !== digest)
        await this.#unpinAllBut([digest, ...(linked.length > 0 ? linked : [before?.digest])])
      if (before?.ref !== refOf(broadcast))
        await this.#save({ ref: refOf(broadcast), digest, hooksRan: false, results })
      this.#path = path
      this.#damage = undefined
      this.#mending?.abort()
    })
  }

  noteHooksRan(version: Installed, results: HookResult[]): Promise<void> {
    return this.#changes.add(async () => {
      if (this.version !== version) return
      const passed = { hooksRan: true, results }
      // They have passed even if a full disk cannot record that.
      await this.#saved.put(this.#tag, { ...version, ...passed }).finally(() => Object.assign(version, passed))
    })
  }

  /** Lets the previous version go, so that a store that holds only two is enough. Says whether there was one. */
  makeRoomFor({ digest }: BroadcastRecord): Promise<boolean> {
    return this.#changes.add(() => this.#unpinAllBut([digest, this.version?.digest]))
  }

  /** Looks at the links and the files. If they are not right, it notes the damage and has them mended. */
  async look(): Promise<void> {
    if (!this.#damage && (await this.#inspect())) this.#pause.wake()
  }

  retryNow(): void {
    if (!this.#damage?.error) return
    this.#damage.error = undefined
    this.#pause.wake()
  }

  /** Checks and mends until the daemon stops. */
  async guard(): Promise<void> {
    const { signal } = this.#deps.shutdown
    await this.#pause.take(signal, MIN_CHECK_INTERVAL_MS)
    for (let failures = 0; !signal.aborted;) {
      const began = performance.now()
      const damage = this.#damage ?? (await this.#inspect())
      const tookMs = performance.now() - began
      const restMs = Math.min(MAX_CHECK_INTERVAL_MS, Math.max(MIN_CHECK_INTERVAL_MS, REST_FACTOR * tookMs))
      failures = damage && !(await this.#mend(damage)) ? failures + 1 : 0
      await this.#pause.take(signal, failures > 0 ? retryDelay(failures) : restMs)
    }
  }

  async #inspect(): Promise<Pending | undefined> {
    const { version } = this
    if (version && !(await this.#isSound(version)) && version === this.version) this.#damage ??= {}
    return this.#damage
  }

  async #isSound({ digest }: Installed): Promise<boolean> {
    const path = this.#path
    const { store } = this.#deps
    if (path === undefined || !existsSync(path) || !store.holding(digest)?.pins.includes(this.#pin)) return false
    if ((await this.#linkTargets()).some((target) => target !== path)) return false
    return (await store.look(digest).catch(() => 'lacking')) !== 'lacking'
  }

  /** Returns false if it has to be tried again. */
  async #mend(damage: Pending): Promise<boolean> {
    const { catalog, readers, shutdown, log } = this.#deps
    using scope = (this.#mending = new Scope([shutdown.signal]))
    const { signal } = scope
    try {
      const broadcast = await catalog.resolve(this.version!.ref, { signal })
      const path = await readers.fetchWhole(broadcast, { pin: this.#pin, signal })
      await this.#changes.add(async () => {
        signal.throwIfAborted()
        await this.#flip(path)
        this.#path = path
        this.#damage = undefined
      })
    } catch (failure) {
      if (signal.aborted) return true
      const error = messageOf(failure)
      if (error !== damage.error) log.warn({ tag: this.#tag, error }, 'cannot mend a followed version yet')
      damage.error = error
      return false
    }
    return true
  }

  async #flip(path: string): Promise<void> {
    for (const link of this.#links) await flipLink(link, path)
  }

  async #save(version: Installed): Promise<void> {
    await this.#saved.put(this.#tag, version)
    this.version = version
  }

  #linkTargets(): Promise<(string | undefined)[]> {
    return Promise.all(this.#links.map((link) => readlink(link).catch(() => undefined)))
  }

  /** The copies that the links lead into. */
  async #linked(): Promise<string[]> {
    const targets = await this.#linkTargets()
    return this.#deps.store.digests().filter((digest) => targets.some((target) => target?.includes(digest)))
  }

  /** What a link leads into stays pinned too: a crash or a failed flip can leave it at any version. */
  async #unpinAllBut(kept: (string | undefined)[]): Promise<boolean> {
    const { store } = this.#deps
    const needed = [...kept, ...(await this.#linked())]
    const spare = store.pinnedBy(this.#pin).filter((digest) => !needed.includes(digest))
    for (const digest of spare) await store.unpin(digest, this.#pin)
    return spare.length > 0
  }
}
