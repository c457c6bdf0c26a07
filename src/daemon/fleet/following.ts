import { waitAtMost } from '../../base/waiting.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import type { Parts } from '../parts.ts'
import type { Readers } from '../read/readers.ts'
import { Follower } from './follower.ts'
import { Hooks } from './hooks.ts'
import type { Pending } from './installation.ts'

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
    for (const follower of this.#followers.values()) await follower.start()
  }

  /** How many tags point at a version that is not in place. */
  async behind(): Promise<number> {
    return (await pendingOf([...this.#followers.values()])).length
  }

  /** Set while a followed tag points at this digest and it is not in place. */
  async pending(digest: string): Promise<Pending | undefined> {
    const all = await pendingOf(this.#wanting(digest))
    return all.find(({ error }) => error) ?? all[0]
  }

  /** Its tag may have moved on, and it has no pin yet. */
  isFetching(broadcast: BroadcastRecord): boolean {
    return [...this.#followers.values()].some((follower) => follower.isFetching(broadcast))
  }

  retryNow(digest: string): void {
    for (const follower of this.#wanting(digest)) follower.retryNow()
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

  #wanting(digest: string): Follower[] {
    return [...this.#followers.values()].filter(({ wanted }) => wanted === digest)
  }

  async #unpinUnfollowed(): Promise<void> {
    const { store } = this.#deps
    for (const digest of store.digests()) {
      const pins = store.holding(digest)?.pins.filter((pin) => pin.startsWith('follow:')) ?? []
      for (const pin of pins) if (!this.#followers.has(pin.slice('follow:'.length))) await store.unpin(digest, pin)
    }
  }
}

async function pendingOf(followers: Follower[]): Promise<Pending[]> {
  const all = await Promise.all(followers.map((follower) => follower.pending()))
  return all.filter((pending) => pending !== undefined)
}
