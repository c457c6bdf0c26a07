import type { Parts } from '../parts.ts'
import type { Readers } from '../read/readers.ts'
import { Follower, type Pending } from './follower.ts'

type Deps = Parts & { readers: Readers }

/** The tags that this node's settings tell it to keep fetched. */
export class Following {
  readonly #deps: Deps
  readonly #followers = new Map<string, Follower>()

  constructor(deps: Deps) {
    this.#deps = deps
    const { follow } = deps.settings
    for (const tag of new Set(follow.map(({ tag }) => tag))) {
      this.#followers.set(tag, new Follower(deps, { tag, entries: follow.filter((entry) => entry.tag === tag) }))
    }
  }

  async start(): Promise<void> {
    const { catalog, shutdown } = this.#deps
    await this.#unpinUnfollowed()
    const updateAll = () => this.#followers.forEach((follower) => follower.update())
    catalog.on('tagged', (tag) => this.#followers.get(tag)?.update())
    // A tag's move may arrive before the name that it points at.
    catalog.on('named', updateAll).on('destroyed', updateAll).on('ready', updateAll)
    updateAll()
    shutdown.defer('followers', () => Promise.all([...this.#followers.values()].map((follower) => follower.idle)))
  }

  /** How many tags point at a version that is not in place yet. */
  get behind(): number {
    return [...this.#followers.values()].filter(({ pending }) => pending).length
  }

  /** Set while a followed tag points at this digest and its link has yet to. */
  pending(digest: string): Pending | undefined {
    return [...this.#followers.values()].map(({ pending }) => pending).find((pending) => pending?.digest === digest)
  }

  async #unpinUnfollowed(): Promise<void> {
    const { store } = this.#deps
    for (const digest of store.digests()) {
      const pins = store.holding(digest)?.pins.filter((pin) => pin.startsWith('follow:')) ?? []
      for (const pin of pins) if (!this.#followers.has(pin.slice('follow:'.length))) await store.unpin(digest, pin)
    }
  }
}
