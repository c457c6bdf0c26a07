import { randomInt } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'
import { messageOf } from '../../base/errors.ts'
import type { Roster } from '../control/roster.ts'
import type { Neighbours } from '../membership/neighbours.ts'
import { NEVER_MS } from '../transport/node.ts'
import type { Contact, Profile } from '../types.ts'
import type { Kademlia } from './kademlia.ts'
import { RecordQueue } from './record-queue.ts'
import type { RecordRouter } from './record-router.ts'

/** Before each batch: a run of small broadcasts then shares its messages, and a large one leaves time for other work. */
const PAUSE_MS = 100
/** After a failure, or while giving way to transfers. */
const LONG_PAUSE_MS = 1000
/** How long piece records give way to transfers before a batch goes out anyway. A fleet must not send all at once. */
const YIELD_MS = { least: 60_000, most: 180_000 }
/** Renewing three times in a lifetime leaves room for one renewal to fail. */
const RENEWALS = 3
/** Records are placed afresh once this share of the neighbourhood has changed, as their nearest nodes will have. */
const CHURN = 1 / 4

interface Dependencies {
  log: Logger
  roster: Roster
  neighbours: Neighbours
  kademlia: Kademlia
  router: RecordRouter
  profile(): Profile
}

interface ProviderOptions {
  temporary: boolean
  recordLifetimeMs: number
}

/** Tells the DHT what this node holds, from a background queue, and asks it who else does. */
export class Providers {
  readonly #deps: Dependencies
  readonly #options: ProviderOptions
  readonly #queue = new RecordQueue()
  readonly #stopping = new AbortController()
  #busy = () => false
  /** The neighbourhood at the start of the last renewal. */
  #placedAmong = new Set<string>()
  #draining: Promise<void> | undefined
  #renewals: NodeJS.Timeout | undefined

  constructor(deps: Dependencies, options: ProviderOptions) {
    this.#deps = deps
    this.#options = options
    deps.roster.on('joined', () => this.#followChurn())
    deps.roster.on('left', () => this.#followChurn())
  }

  start(): void {
    this.#renewals = setInterval(() => this.#renew(), Math.min(this.#options.recordLifetimeMs / RENEWALS, NEVER_MS))
  }

  async stop(): Promise<void> {
    clearInterval(this.#renewals)
    this.#stopping.abort()
    await this.#draining
    await this.#queue.close()
  }

  /** How many records have yet to go out. A node with no peer has nowhere to send any. */
  get backlog(): number {
    return this.#canAnnounce ? this.#queue.size : 0
  }

  /** Queues records. Those marked `first` pass the others, and do not give way to transfers. */
  announce(ids: string[], { first = false }: { first?: boolean } = {}): void {
    // A lone node announces all that it holds when it meets a peer.
    if (!this.#canAnnounce) return
    this.#queue.add(ids, first)
    this.#wake()
  }

  /** Where to find every id that is held, to renew from. A queued id that is no longer held is skipped. */
  source(list: () => AsyncIterable<string>, holds: (id: string) => boolean): void {
    this.#queue.source(list, holds)
    if (!this.#options.temporary) this.#deps.kademlia.holds = holds
    this.#renew()
  }

  yieldTo(busy: () => boolean): void {
    this.#busy = busy
  }

  /** Hints, this node first if it holds the id. */
  find(id: string, signal: AbortSignal): AsyncIterable<Contact> {
    return this.#deps.kademlia.findProviders(id, signal)
  }

  get #canAnnounce(): boolean {
    return !this.#options.temporary && !this.#stopping.signal.aborted && this.#deps.roster.members().length > 0
  }

  #neighbourhood(): string[] {
    const view = this.#deps.neighbours.view()
    return view.live.filter(({ session, position }) => session && view.covers(position)).map(({ id }) => id)
  }

  #followChurn(): void {
    const peers = this.#neighbourhood()
    const stayed = peers.filter((id) => this.#placedAmong.has(id)).length
    const changed = peers.length + this.#placedAmong.size - 2 * stayed
    if (stayed === 0 || changed > this.#placedAmong.size * CHURN) this.#renew()
  }

  #renew(): void {
    this.#placedAmong = new Set(this.#neighbourhood())
    if (!this.#canAnnounce) return
    this.#queue.addAll()
    this.#wake()
  }

  #wake(): void {
    this.#draining ??= this.#drain()
  }

  async #drain(): Promise<void> {
    const yieldMs = randomInt(YIELD_MS.least, YIELD_MS.most)
    let sentAllAt = performance.now()
    let pauseMs = PAUSE_MS
    do {
      await sleep(pauseMs, undefined, { signal: this.#stopping.signal }).catch(() => {})
      if (!this.#canAnnounce) break
      const yielding = this.#busy() && performance.now() - sentAllAt < yieldMs
      if (!yielding) sentAllAt = performance.now()
      try {
        await this.#queue.sendBatch({ firstOnly: yielding }, (ids) =>
          this.#deps.router.place(this.#deps.profile(), ids),
        )
        pauseMs = yielding ? LONG_PAUSE_MS : PAUSE_MS
      } catch (error) {
        this.#deps.log.debug(`will send provider records again: ${messageOf(error)}`)
        pauseMs = LONG_PAUSE_MS
      }
    } while (this.#queue.size > 0)
    this.#draining = undefined
  }
}
