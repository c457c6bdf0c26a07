import { refOf } from '../../content/reference.ts'
import type { Parts } from '../parts.ts'
import { JsonTable } from '../table.ts'
import { Expiry } from './expiry.ts'
import type { Needs } from './needs.ts'

/** How often the clock is saved, which is the most that a crash adds to a lifetime. */
const TICK_MS = 10_000
const BUSY_RETRY_MS = 100
/** Nothing says when a follower lets a version go, so the cluster is asked again, less and less often. */
const FIRST_RECHECK_MS = 250
const LAST_RECHECK_MS = 60_000

type Deps = Pick<Parts, 'log' | 'shutdown' | 'db' | 'mesh' | 'catalog'> & { needs: Needs }

/** Counts down ttls. Its clock is the daemon's running time, across restarts. */
export class Lifetimes {
  readonly #deps: Deps
  readonly #expiry: Expiry
  readonly #savedClock: JsonTable<number>
  readonly #savedEnds: JsonTable<number>
  /** By `name@digest`, the reading of the clock at which it ends. */
  #ends = new Map<string, number>()
  readonly #spared = new Set<string>()
  #clockOffset = 0
  #timer: NodeJS.Timeout | undefined
  #nextTick = Infinity
  #expiring = false
  /** Overdue ones that wait for the next recheck. */
  #tried = new Set<string>()
  #recheckAt = 0
  #recheckMs = FIRST_RECHECK_MS

  constructor(deps: Deps) {
    this.#deps = deps
    this.#expiry = new Expiry(deps)
    this.#savedClock = new JsonTable(deps.db, 'clock')
    this.#savedEnds = new JsonTable(deps.db, 'ends')
  }

  async start(): Promise<void> {
    const { catalog, mesh, shutdown } = this.#deps
    this.#clockOffset = ((await this.#savedClock.get('now')) ?? 0) - performance.now()
    this.#ends = new Map(await this.#savedEnds.entries())
    catalog.on('destroyed', (destroyed) => shutdown.background('forget a lifetime', this.#forget(refOf(destroyed))))
    catalog.on('tagged', () => this.#reconsider()).on('ready', () => this.#reconsider())
    mesh.on('peer', () => this.#reconsider())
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
    const { shutdown } = this.#deps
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

  /** Something has happened that may let an overdue lifetime end. */
  #reconsider(): void {
    this.#recheckMs = FIRST_RECHECK_MS
    this.#recheckAt = 0
    this.#tickBy(this.#now)
  }

  async #tick(): Promise<void> {
    if (this.#expiring) return this.#tickBy(this.#now + BUSY_RETRY_MS)
    this.#expiring = true
    const { catalog, shutdown } = this.#deps
    const now = this.#now
    try {
      // Not waited for: a full disk needs lifetimes to end.
      shutdown.background('save the clock of lifetimes', this.#savedClock.put('now', now))
      if (!catalog.ready) return
      const isRecheck = now >= this.#recheckAt
      const overdue = [...this.#ends].flatMap(([ref, end]) => (end <= now && !this.#spared.has(ref) ? ref : []))
      const due = overdue.filter((ref) => isRecheck || !this.#tried.has(ref))
      if (due.length === 0) return
      if (!isRecheck) this.#recheckMs = FIRST_RECHECK_MS
      this.#recheckAt = now + this.#recheckMs
      this.#recheckMs = Math.min(2 * this.#recheckMs, LAST_RECHECK_MS)
      this.#tried = new Set(overdue)
      await this.#expiry.end(due, (ref) => this.#forget(ref))
    } finally {
      this.#expiring = false
      const times = [...this.#ends.values(), this.#recheckAt]
      this.#tickBy(times.reduce((next, time) => (time > now ? Math.min(next, time) : next), Infinity))
    }
  }

  async #forget(ref: string): Promise<void> {
    if (this.#ends.delete(ref)) await this.#savedEnds.delete(ref)
  }
}
