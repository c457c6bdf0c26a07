import { BcastdError, messageOf } from '../../content/errors.ts'
import { refOf } from '../../content/reference.ts'
import type { Parts } from '../parts.ts'
import { Table } from '../table.ts'

/** How often the clock is saved, which is the most that a crash adds to a lifetime, and a failed destroy is retried. */
const TICK_MS = 10_000
const BUSY_RETRY_MS = 100

/** Destroys broadcasts whose time is up. Its clock counts the daemon's running time, across restarts. */
export class Lifetimes {
  readonly #parts: Parts
  readonly #savedClock: Table<number>
  readonly #savedEnds: Table<number>
  /** By `name@digest`, the reading of the clock at which it ends. */
  #ends = new Map<string, number>()
  readonly #spared = new Set<string>()
  #clockOffset = 0
  #timer: NodeJS.Timeout | undefined
  #nextTick = Infinity
  #expiring = false

  constructor(parts: Parts) {
    this.#parts = parts
    this.#savedClock = new Table(parts.db, 'clock')
    this.#savedEnds = new Table(parts.db, 'ends')
  }

  async start(): Promise<void> {
    const { catalog, shutdown } = this.#parts
    this.#clockOffset = ((await this.#savedClock.get('now')) ?? 0) - performance.now()
    this.#ends = new Map(await this.#savedEnds.entries())
    catalog.on('destroyed', (destroyed) => shutdown.background('forget a lifetime', this.#forget(refOf(destroyed))))
    catalog.on('tagged', () => this.#tickBy(this.#now))
    catalog.on('ready', () => this.#tickBy(this.#now))
    this.#tickBy(this.#now)
  }

  async stop(): Promise<void> {
    clearTimeout(this.#timer)
    if (this.#ends.size > 0) await this.#savedClock.put('now', this.#now)
  }

  /** Replaces any earlier lifetime of it. */
  async set(ref: string, ttlMs: number): Promise<void> {
    const end = this.#now + ttlMs
    await Promise.all([this.#savedClock.put('now', this.#now), this.#savedEnds.put(ref, end)])
    this.#ends.set(ref, end)
    this.#tickBy(end)
  }

  /** Keeps its lifetime from ending until the result is called, or this process ends. */
  spare(ref: string): () => void {
    this.#spared.add(ref)
    return () => {
      this.#spared.delete(ref)
      this.#tickBy(this.#ends.get(ref) ?? Infinity)
    }
  }

  get #now(): number {
    return Math.round(performance.now() + this.#clockOffset)
  }

  #tickBy(time: number): void {
    const { shutdown } = this.#parts
    const due = Math.min(time, this.#now + TICK_MS)
    if (this.#ends.size === 0 || due >= this.#nextTick || shutdown.signal.aborted) return
    clearTimeout(this.#timer)
    this.#nextTick = due
    this.#timer = setTimeout(
      () => {
        this.#nextTick = Infinity
        shutdown.background('count down lifetimes', this.#tick())
      },
      Math.max(0, due - this.#now),
    ).unref()
  }

  async #tick(): Promise<void> {
    if (this.#expiring) return this.#tickBy(this.#now + BUSY_RETRY_MS)
    this.#expiring = true
    const now = this.#now
    try {
      await this.#savedClock.put('now', now)
      if (!this.#parts.catalog.ready) return
      for (const [ref, end] of this.#ends) if (end <= now && !this.#spared.has(ref)) await this.#expire(ref)
    } finally {
      this.#expiring = false
      this.#tickBy([...this.#ends.values()].reduce((next, end) => (end > now ? Math.min(next, end) : next), Infinity))
    }
  }

  async #expire(ref: string): Promise<void> {
    const { catalog, mesh, log, shutdown } = this.#parts
    const { signal } = shutdown
    // A tag may have been pointed at it while this node was down.
    await mesh.rejoined
    try {
      const broadcast = await catalog.resolve(ref, { signal })
      if (catalog.tagsOf(broadcast).length > 0) return
      await catalog.destroy(broadcast, { signal })
      log.info({ name: broadcast.name }, 'destroyed at the end of its ttl')
    } catch (error) {
      signal.throwIfAborted()
      // It is unknown if its publish failed between saving the lifetime and saving the name.
      if (error instanceof BcastdError && ['destroyed', 'unknown'].includes(error.code)) await this.#forget(ref)
      else log.warn({ ref, error: messageOf(error) }, 'cannot destroy it yet, though its ttl has ended')
    }
  }

  async #forget(ref: string): Promise<void> {
    if (this.#ends.delete(ref)) await this.#savedEnds.delete(ref)
  }
}
