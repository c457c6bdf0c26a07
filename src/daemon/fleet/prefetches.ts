import { LRUCache } from 'lru-cache'
import { messageOf } from '../../base/errors.ts'
import type { Pin } from '../../store/store.ts'
import type { Parts } from '../parts.ts'
import type { Readers } from '../read/readers.ts'

export interface Prefetch {
  /** Never fails. */
  ended: Promise<void>
  outcome?: { error: string | null }
}

/** The order to fetch may overtake the name's record. */
const NAME_WAIT_MS = 5000

type Deps = Pick<Parts, 'log' | 'shutdown' | 'catalog'> & { readers: Readers }

/** Fetches that other nodes asked for. They run on when the asker leaves. */
export class Prefetches {
  readonly #deps: Deps
  readonly #prefetches = new LRUCache<string, Prefetch>({ max: 1000 })

  constructor(deps: Deps) {
    this.#deps = deps
  }

  has(id: string): boolean {
    return this.#prefetches.has(id)
  }

  /** Starts it unless this id is known, so one question both gives the order and asks how it is going. */
  run(id: string, ref: string, pin?: Pin): Prefetch {
    const known = this.#prefetches.get(id)
    if (known) return known
    const prefetch: Prefetch = { ended: this.#fetch(ref, pin).then((error) => void (prefetch.outcome = { error })) }
    this.#prefetches.set(id, prefetch)
    return prefetch
  }

  async #fetch(ref: string, pin: Pin | undefined): Promise<string | null> {
    const { catalog, readers, log, shutdown } = this.#deps
    const { signal } = shutdown
    try {
      await readers.fetchWhole(await catalog.resolve(ref, { signal, waitMs: NAME_WAIT_MS }), { pin, signal })
      return null
    } catch (error) {
      if (!signal.aborted) log.warn({ ref, error: messageOf(error) }, 'could not fetch what another node asked for')
      return messageOf(error)
    }
  }
}
