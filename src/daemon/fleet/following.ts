import type { FollowStatus, HookKind, HookResult } from '../../api/types.ts'
import { waitAtMost } from '../../base/waiting.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import type { Parts } from '../parts.ts'
import type { Readers } from '../read/readers.ts'
import { Follower } from './follower.ts'
import type { Audience, Pending } from './hook-results.ts'
import { Hooks } from './hooks.ts'

/** Well within the time that a survey gives a node to answer. */
const ASK_KEEPERS_MS = 1000

type Deps = Pick<Parts, 'settings' | 'log' | 'shutdown' | 'db' | 'catalog' | 'store'> & { readers: Readers }

/** The tags that this node's settings tell it to keep fetched. */
export class Following {
  readonly #deps: Deps
  readonly #hooks: Hooks
  readonly #followers = new Map<string, Follower>()

  constructor(deps: Deps) {
    this.#deps = deps
    const hooks = (this.#hooks = new Hooks(deps))
    const { follow } = deps.settings
    for (const tag of new Set(follow.map(({ tag }) => tag))) {
      const entries = follow.filter((entry) => entry.tag === tag)
      this.#followers.set(tag, new Follower({ ...deps, hooks }, { tag, entries }))
    }
  }

  async start(): Promise<void> {
    const { catalog } = this.#deps
    await this.#unpinUnfollowed()
    await this.#hooks.start()
    const updateAll = () => this.#followers.forEach((follower) => follower.update())
    catalog.on('tagged', (tag) => this.#followers.get(tag)?.update())
    // A tag's move may arrive before the name that it points at.
    catalog.on('named', updateAll).on('destroyed', updateAll).on('ready', updateAll)
    for (const follower of this.#all) await follower.start()
  }

  /** How many tags point at a version that is not ready. */
  async behind(): Promise<number> {
    return (await Promise.all(this.#all.map((follower) => follower.pending()))).filter(Boolean).length
  }

  /** Set while this digest is on its way to being ready for some tag. */
  async pending(digest: string, options: { isTagged: boolean }): Promise<Pending | undefined> {
    const all = await Promise.all(this.#all.map((follower) => follower.pendingFor(digest, options)))
    return all.find((pending) => pending?.failure ?? pending?.error) ?? all.find(Boolean)
  }

  /** How the hooks went for this digest, also if its tags have moved on since. */
  resultsOf(digest: string): HookResult[] {
    return this.#all.flatMap((follower) => follower.resultsOf(digest))
  }

  statuses(audience: Audience): Promise<FollowStatus[]> {
    return Promise.all(this.#all.map((follower) => follower.status(audience)))
  }

  runsOf(kind: HookKind, tag: string): { passed: number; failed: number } {
    return this.#hooks.runsOf(kind, tag)
  }

  /** Its tag may have moved on, and it has no pin yet. */
  isFetching(broadcast: BroadcastRecord): boolean {
    return this.#all.some((follower) => follower.isFetching(broadcast))
  }

  retryNow(digest: string): void {
    for (const follower of this.#all) follower.retryNow(digest)
  }

  /** Another node says that these tags point at the digest. Its question may have overtaken the news of their moves. */
  async hearOf(digest: string, tags: string[]): Promise<void> {
    const { catalog, shutdown } = this.#deps
    const { signal } = shutdown
    const doubtful = [...this.#followers].filter(([tag, { wanted }]) => tags.includes(tag) && wanted !== digest)
    if (doubtful.length === 0) return
    await waitAtMost(
      ASK_KEEPERS_MS,
      signal,
      Promise.allSettled(doubtful.map(([tag]) => catalog.refreshTag(tag, signal))),
    )
  }

  get #all(): Follower[] {
    return [...this.#followers.values()]
  }

  async #unpinUnfollowed(): Promise<void> {
    const { store } = this.#deps
    for (const digest of store.digests()) {
      const pins = store.holding(digest)?.pins.filter((pin) => pin.startsWith('follow:')) ?? []
      for (const pin of pins) if (!this.#followers.has(pin.slice('follow:'.length))) await store.unpin(digest, pin)
    }
  }
}
