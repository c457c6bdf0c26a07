import { EventEmitter } from 'node:events'
import { threadCpuMs, usableCores } from '../base/cores.ts'
import { asBuffer } from '../content/hash.ts'
import { MIB } from '../content/limits.ts'
import type { Run } from './jobs.ts'
import type { MoverOptions } from './mover.ts'
import { shareRateLimit } from './rate-limit.ts'
import { MainThread, type Thread, WorkerThread } from './thread.ts'

export interface ThreadsOptions {
  /** How many move blocks. One is the main thread alone. */
  threads: number | 'auto'
  cacheSize: number
  uploadLimit: number
}

/** What a node holds for the disk: all on the main thread, or shared out among the workers. */
const BACKLOG_SIZE = 32 * MIB
/** A run that arrives while another is written. */
const LEAST_BACKLOG_SIZE = 10 * MIB
/** For a node: one to keep the disk busy, and the next at hand. Further writes to a file only spin on its lock. */
const WRITES_AT_ONCE = 2
const MAX_AUTO = 8
/**
 * Workers are started when, for a whole period, blocks have kept the main thread running for this share of the time.
 * If it waits for the disk or for a core instead, they would not help.
 */
const BUSY = { periodMs: 200, share: 0.55, bytes: 4 * MIB }

/** A node's movers: the main thread's, and workers once the rate calls for them. */
export class Threads extends EventEmitter<{ grown: [] }> {
  readonly main: MainThread
  readonly #options: ThreadsOptions
  readonly #uploadLimit
  #workers: WorkerThread[] = []
  /** How many workers may yet be started. */
  #spare?: number
  #period = { at: 0, cpuMs: 0, bytes: 0 }
  #turn = 0

  constructor(options: ThreadsOptions) {
    super()
    this.setMaxListeners(0)
    this.#options = options
    this.#uploadLimit = shareRateLimit(options.uploadLimit)
    this.main = new MainThread(this.#shareOf(1))
  }

  /** The workers, or else the main thread. */
  get all(): Thread[] {
    return this.#workers.length > 0 ? this.#workers : [this.main]
  }

  /** For work that any of them can do. */
  next(): Thread {
    return this.all[this.#turn++ % this.all.length]!
  }

  /** The hashes of what the files hold of a run. A block that is not all there has zeros. */
  async hash(run: Run): Promise<Buffer> {
    let hashes: Uint8Array = new Uint8Array()
    await this.next().run({ type: 'hash', run }, (report) => {
      if (report.type === 'hashes') hashes = report.hashes
    })
    this.count(run.size)
    return asBuffer(hashes)
  }

  /** Goes through `items`, with one for each thread to work on and the next at hand. */
  async each<Item>(items: Iterator<Item>, work: (item: Item) => Promise<void>, signal?: AbortSignal): Promise<void> {
    const running = new Set<Promise<unknown>>()
    try {
      for (let next = items.next(); !next.done; next = items.next()) {
        signal?.throwIfAborted()
        const job: Promise<unknown> = work(next.value).then(() => running.delete(job))
        running.add(job)
        if (running.size >= 2 * this.all.length) await Promise.race(running)
      }
      await Promise.all(running)
    } finally {
      await Promise.allSettled(running)
    }
  }

  /** A large transfer begins. If their number was set, that is all the workers wait for. */
  expectBulk(): void {
    if (this.#options.threads !== 'auto') this.#grow()
  }

  /** These many bytes were moved or hashed. */
  count(bytes: number): void {
    if (this.#spare === 0) return
    const now = performance.now()
    const period = this.#period
    period.bytes += bytes
    if (now - period.at < BUSY.periodMs) return
    const cpuMs = threadCpuMs()
    this.#period = { at: now, cpuMs, bytes: 0 }
    if (period.bytes >= BUSY.bytes && (cpuMs - period.cpuMs) / (now - period.at) > BUSY.share) this.#grow()
  }

  async stop(): Promise<void> {
    this.#spare = 0
    await Promise.all([this.main, ...this.#workers].map((thread) => thread.stop()))
  }

  #shareOf(movers: number): MoverOptions {
    return {
      uploadLimit: this.#uploadLimit,
      cacheSize: this.#options.cacheSize / movers,
      backlogSize: Math.max(LEAST_BACKLOG_SIZE, BACKLOG_SIZE / movers),
      writesAtOnce: Math.ceil(WRITES_AT_ONCE / movers),
    }
  }

  #grow(): void {
    const { threads } = this.#options
    const count = this.#spare ?? (threads === 'auto' ? autoCount() : threads)
    this.#spare = 0
    if (count < 2) return
    this.#workers = Array.from({ length: count }, () => new WorkerThread(this.#shareOf(count)))
    this.emit('grown')
  }
}

/** A power of two, so that a piece keeps to one worker on its way through nodes of different sizes. */
const autoCount = (): number => Math.min(MAX_AUTO, 2 ** Math.floor(Math.log2(usableCores())))
