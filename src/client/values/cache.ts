import { LRUCache } from 'lru-cache'
import { until } from '../../base/waiting.ts'

/** Roughly what an entry costs beyond its bytes, so that tiny values are bounded too. */
const ENTRY_OVERHEAD = 512

interface Load {
  result: Promise<unknown>
  cancel: AbortController
  waiting: number
}

/** Keeps results up to a total size, and runs one load for all who ask at once. Failures are not kept. */
export class LoadingCache {
  readonly #kept: LRUCache<string, { value: unknown }>
  readonly #loads = new Map<string, Load>()

  constructor(maxSize: number) {
    this.#kept = new LRUCache({ maxSize: Math.max(1, maxSize) })
  }

  set(key: string, value: unknown, size: number): void {
    this.#kept.set(key, { value }, { size: size + ENTRY_OVERHEAD })
  }

  delete(key: string): void {
    this.#kept.delete(key)
  }

  /** A caller's `signal` ends only its own wait. The load is cancelled when nobody waits for it any more. */
  async load<Value>(
    key: string,
    { size, signal }: { size: number; signal?: AbortSignal },
    fetch: (signal: AbortSignal) => Promise<Value>,
  ): Promise<Value> {
    signal?.throwIfAborted()
    const kept = this.#kept.get(key)
    if (kept) return kept.value as Value

    const load = this.#loads.get(key) ?? this.#begin(key, size, fetch)
    load.waiting++
    try {
      return (await (signal ? until(load.result, signal) : load.result)) as Value
    } finally {
      if (--load.waiting === 0) load.cancel.abort()
    }
  }

  #begin(key: string, size: number, fetch: (signal: AbortSignal) => Promise<unknown>): Load {
    const cancel = new AbortController()
    const end = () => this.#loads.get(key) === load && this.#loads.delete(key)
    cancel.signal.addEventListener('abort', end)
    const result = fetch(cancel.signal)
      .then((value) => {
        this.set(key, value, size)
        return value
      })
      .finally(end)
    const load: Load = { result, cancel, waiting: 0 }
    this.#loads.set(key, load)
    return load
  }
}
