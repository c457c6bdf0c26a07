import { LRUCache } from 'lru-cache'
import PQueue from 'p-queue'
import type { Logger } from 'pino'
import { shuffled } from '../../base/shuffled.ts'
import { bareAddress } from '../contacts.ts'
import type { Dialer, DialFailure } from '../control/dialer.ts'
import type { Presence, Roster } from '../control/roster.ts'
import type { Ending } from '../control/session.ts'
import { REACHED_SELF } from '../transport/handshake.ts'
import type { AddressBook } from './address-book.ts'
import { expandBootstrap, type HostResolver } from './bootstrap.ts'
import type { Neighbours } from './neighbours.ts'
import { explain, type Obstacle } from './obstacles.ts'

const FIRST_PAUSE_MS = 100
/** The longest pause between rounds while the node misses someone, and the longest otherwise. */
const EAGER_PAUSE_MS = 3000
const CALM_PAUSE_MS = 30_000
/** A frozen node can hold a round up for much longer than this. */
const FIRST_ROUND_MS = 5000
const PARALLEL_DIALS = 8
/** A node with peers tries only this many bootstrap addresses in a round, and as many absent peers. */
const SAMPLE = 4
/** How long a bootstrap address that led to a member is left alone, unless that member is lost. */
const MET_MS = 10 * 60_000

interface Dependencies {
  log: Logger
  roster: Roster
  dialer: Dialer
  neighbours: Neighbours
  book: AddressBook
  resolve: HostResolver
}

interface JoinerOptions {
  id: string
  home: string
  bootstrap: string[]
}

/** Dials bootstrap addresses and absent peers for ever: to join, and afterwards to heal partitions. */
export class Joiner {
  readonly #deps: Dependencies
  readonly #options: JoinerOptions
  readonly #rejoined = Promise.withResolvers<void>()
  /** The peer id that each bootstrap address led to. */
  readonly #met = new LRUCache<string, string>({ max: 4096, ttl: MET_MS })
  #isFounder: boolean
  /** No bootstrap address answers. A founder that comes back with an empty home waits to be found. */
  #missesFounder = false
  #obstacle: Obstacle | undefined
  #pauseMs = FIRST_PAUSE_MS
  #timer: NodeJS.Timeout | undefined
  #stopped = false

  constructor(deps: Dependencies, options: JoinerOptions) {
    this.#deps = deps
    this.#options = options
    this.#isFounder = options.bootstrap.length === 0
    deps.roster.on('joined', (presence) => this.#joined(presence))
    deps.roster.on('left', (presence, ending) => this.#left(presence, ending))
  }

  start(): void {
    setTimeout(this.#rejoined.resolve, FIRST_ROUND_MS).unref()
    void this.#run()
  }

  stop(): void {
    this.#stopped = true
    clearTimeout(this.#timer)
    this.#rejoined.resolve()
  }

  get rejoined(): Promise<void> {
    return this.#rejoined.promise
  }

  get isFounder(): boolean {
    return this.#isFounder && !this.isDuplicate
  }

  get isDuplicate(): boolean {
    return this.#obstacle?.duplicate === true && this.#isAlone
  }

  get waitingFor(): string | undefined {
    if (!this.#isAlone || (this.#isFounder && !this.#obstacle?.lasting)) return undefined
    return this.#obstacle?.message ?? `dialling ${this.#options.bootstrap.join(', ')}`
  }

  get #isAlone(): boolean {
    return this.#deps.roster.members().length === 0
  }

  #joined({ peer, contact }: Presence): void {
    if (peer.temporary || this.#stopped) return
    this.#deps.book.remember(contact)
    // One member is enough to go on with. The round may still be waiting for addresses that never answer.
    this.#rejoined.resolve()
  }

  #left({ peer }: Presence, ending: Ending): void {
    if (peer.temporary || this.#stopped) return
    if (ending === 'crowded' && !this.#isAlone) return this.#deps.book.forget(peer.id)
    for (const [address, id] of Array.from(this.#met.entries())) if (id === peer.id) this.#met.delete(address)
    this.#pauseMs = FIRST_PAUSE_MS
    if (this.#timer) this.#schedule()
  }

  async #run(): Promise<void> {
    this.#timer = undefined
    await this.#round()
    this.#rejoined.resolve()
    if (!this.#stopped) this.#schedule()
  }

  #schedule(): void {
    clearTimeout(this.#timer)
    // The jitter keeps a fleet that started together from dialling together.
    this.#timer = setTimeout(() => void this.#run(), this.#pauseMs * (0.5 + Math.random() / 2))
    const eager = this.#isAlone || this.#missesFounder || this.#deps.neighbours.latelyLost.length > 0
    this.#pauseMs = Math.min(this.#pauseMs * 2, eager ? EAGER_PAUSE_MS : CALM_PAUSE_MS)
  }

  async #round(): Promise<void> {
    const { roster, dialer, book, resolve } = this.#deps
    const { addresses, problems } = await expandBootstrap(this.#options.bootstrap, resolve)
    const connected = new Set(roster.all().flatMap(({ contact }) => contact.addresses.map(bareAddress)))
    const unmet = new Set(addresses.filter((address) => !connected.has(address) && !this.#isSettled(address)))
    const absent = book
      .all()
      .filter(({ id, addresses }) => !roster.get(id) && !addresses.some((text) => unmet.has(bareAddress(text) ?? '')))
    const [ofBootstrap, ofAbsent] = await Promise.all([
      this.#tryEach(unmet, (address) => this.#dialBootstrap(address)),
      this.#tryEach(absent, (contact) => dialer.connect(contact)),
    ])
    this.#isFounder = problems.length === 0 && addresses.every((address) => this.#met.get(address) === this.#options.id)
    this.#missesFounder = addresses.length > 0 && ofBootstrap.length === addresses.length
    const failures = [...ofBootstrap, ...ofAbsent]
    if (!this.#stopped) this.#report(explain({ failures, unresolved: problems }, this.#options))
  }

  #isSettled(address: string): boolean {
    const id = this.#met.get(address)
    return id === this.#options.id || (id !== undefined && !this.#isAlone)
  }

  async #dialBootstrap(address: string): Promise<void> {
    try {
      this.#met.set(address, (await this.#deps.dialer.connectTo(address)).peer.id)
    } catch (error) {
      if ((error as DialFailure).reason !== REACHED_SELF) throw error
      this.#met.set(address, this.#options.id)
    }
  }

  async #tryEach<T>(targets: Iterable<T>, dial: (target: T) => Promise<unknown>): Promise<DialFailure[]> {
    const failures: DialFailure[] = []
    const attempts = shuffled(targets).map((target, index) => async () => {
      if (this.#stopped || (index >= SAMPLE && !this.#isAlone)) return
      await dial(target).catch((failure: DialFailure) => failures.push(failure))
    })
    await new PQueue({ concurrency: PARALLEL_DIALS }).addAll(attempts)
    return failures
  }

  /** Logs each obstacle once, and a passing one only while it keeps the node waiting. */
  #report(obstacle: Obstacle | undefined): void {
    const matters = obstacle?.lasting || (this.#isAlone && !this.#isFounder)
    if (obstacle && matters && obstacle.message !== this.#obstacle?.message) {
      this.#deps.log[obstacle.lasting ? 'error' : 'warn'](obstacle.message)
    }
    this.#obstacle = matters ? obstacle : undefined
  }
}
