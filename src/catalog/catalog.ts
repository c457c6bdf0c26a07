// This file and record.ts are what the rest of a node sees of the catalog.
// - storage/ owns what is on disk: the records by id, and the indexes that can be rebuilt from them.
// - rules/ owns what a set of records means. The `Ledger` is the one way in for a record, this node's or a peer's.
// - protocol/ owns all talk with other nodes. The `Author` makes this node's records, and `Grants` keeps its promises.
import { EventEmitter, setMaxListeners } from 'node:events'
import type { Logger } from 'pino'
import type { Database } from '../base/database.ts'
import { BcastdError } from '../base/errors.ts'
import { Scope } from '../base/scope.ts'
import type { Facts } from '../content/facts.ts'
import type { Kind } from '../content/manifest.ts'
import { checkTag, nameOf, parseReference } from '../content/reference.ts'
import { Author, type BeforeNaming } from './protocol/author.ts'
import { Expiries } from './protocol/expiries.ts'
import { Gossip } from './protocol/gossip.ts'
import { Grants } from './protocol/grants.ts'
import { Keepers } from './protocol/keepers.ts'
import type { Network } from './protocol/network.ts'
import { Numbering } from './protocol/numbering.ts'
import { Queries } from './protocol/queries.ts'
import { Reconciler } from './protocol/reconciler.ts'
import { Requests } from './protocol/requests.ts'
import { Resolver } from './protocol/resolver.ts'
import { type BroadcastRecord, isSameTarget, type Move, type Target } from './record.ts'
import { conflictsIn } from './rules/conflicts.ts'
import { Ledger } from './rules/ledger.ts'
import { destroyedError, unknownTagError } from './rules/lookup.ts'
import type { CatalogState, Change } from './rules/state.ts'
import { HighWater } from './storage/high-water.ts'
import { openSublevel } from './storage/sublevel.ts'

export type { BeforeNaming, BroadcastRecord }

export interface PastMove extends Target {
  sequence: number
  name: string
  rollback: boolean
  movedBy: string
  /** In ISO 8601, on the mover's clock. */
  movedAt: string
  /** The sequence numbers of the moves that it did not know of, and that did not know of it. */
  conflictsWith?: number[]
}

interface CatalogEvents {
  named: [BroadcastRecord]
  /** A broadcast that was live here is destroyed. The error says by whom and when. */
  destroyed: [{ name: string; digest: string }, BcastdError]
  /** What `current` gives for the tag may have changed. */
  tagged: [tag: string]
  /** A tag has come to these bytes, or has left them. */
  retagged: [digest: string]
  /** The end of a ttl has hidden a name. */
  expired: []
  ready: []
}

/** The cluster's names, tags and destructions. Methods that take no signal answer from this node's own records. */
export class Catalog extends EventEmitter<CatalogEvents> {
  readonly expiries: Expiries
  readonly #log: Logger
  readonly #network: Network
  readonly #ledger: Ledger
  readonly #state: CatalogState
  readonly #grants: Grants
  readonly #keepers: Keepers
  readonly #reconciler: Reconciler
  readonly #resolver: Resolver
  readonly #author: Author
  readonly #stopping = new AbortController()
  #ready = false
  #hasSettled = false

  /** Call it before the network starts, so that no peer finds the catalog's handlers missing. */
  static async open({ db, network, log }: { db: Database; network: Network; log: Logger }): Promise<Catalog> {
    const sublevel = await openSublevel(db)
    const ledger = new Ledger({ sublevel, log })
    await ledger.load()
    const grants = new Grants({ sublevel, ledger, highWater: new HighWater({ log }, network.home), log })
    await grants.load()
    return new Catalog({ network, ledger, grants, log })
  }

  private constructor(deps: { network: Network; ledger: Ledger; grants: Grants; log: Logger }) {
    super()
    const { network, ledger, grants, log } = deps
    const stopped = this.#stopping.signal
    setMaxListeners(0, this, ledger, stopped)
    const requests = new Requests({ network, stopped })
    const keepers = new Keepers({ network, requests, isReady: () => this.ready })
    const reconciler = new Reconciler({ network, requests, ledger, log, onCaughtUp: () => this.#becomeReady() })
    const gossip = new Gossip({ network, requests, ledger, reconciler, log })
    const numbering = new Numbering({ self: network.id, state: ledger.state, grants, keepers, requests, log })
    const queries = new Queries({ self: network.id, ledger, keepers, requests })
    this.#log = log
    this.#network = network
    this.#ledger = ledger
    this.#state = ledger.state
    this.#grants = grants
    this.#keepers = keepers
    this.#reconciler = reconciler
    const settled = this.#settle()
    this.#resolver = new Resolver({ ledger, queries, keepers, log, settled })
    this.#author = new Author({ network, ledger, keepers, numbering, queries, gossip, settled })
    this.expiries = new Expiries({ ledger, author: this.#author })
    ledger.on('change', (changes) => this.#report(changes))
  }

  async stop(): Promise<void> {
    this.#stopping.abort(new BcastdError('closed', 'the node is stopping'))
    await this.#reconciler.stop()
    await this.#ledger.idle
  }

  /**
   * It has caught up with another member since it started, or has no bootstrap address but its own. A founder first
   * tries the members that it knew, who may have news, or may tell it that it is a copy.
   */
  get ready(): boolean {
    const { isDuplicate, isFounder } = this.#network
    return !isDuplicate && (this.#ready || (isFounder && (this.#hasSettled || this.#keepers.missing.length === 0)))
  }

  /** Says that records may have been lost. Call it before the network starts. */
  distrustCount(): void {
    // Any other node gives out no number of the count before it has heard from those who know better.
    if (this.#network.isFounder && this.#keepers.missing.length === 0) this.#grants.skipLost()
  }

  /** Throws if the cluster has all the broadcasts that it may, so that a publisher need not copy its bytes first. */
  checkRoom(): void {
    this.#author.checkRoom()
  }

  publish(facts: Facts, signal: AbortSignal, beforeNaming?: BeforeNaming): Promise<BroadcastRecord> {
    return this.#run(signal, (running) => this.#author.publish(facts, running, beforeNaming))
  }

  /** A known name costs no network. `waitMs` is how long an unknown one has to appear. */
  resolve(ref: string, { signal, waitMs = 0 }: { signal: AbortSignal; waitMs?: number }): Promise<BroadcastRecord> {
    return this.#run(signal, (running) => this.#resolver.resolve(parseReference(ref), waitMs, running))
  }

  /** Does nothing if the tag is known to point there already. */
  moveTag(tag: string, broadcast: Target, signal: AbortSignal): Promise<void> {
    return this.#run(signal, (running) => this.#author.moveTag(tag, broadcast, running))
  }

  /** Moves the tag to the nearest earlier version that was neither rolled back nor destroyed. */
  rollback(tag: string, signal: AbortSignal): Promise<BroadcastRecord> {
    return this.#run(signal, (running) => this.#author.rollback(tag, running))
  }

  /** Asks the tag's keepers. Even if they cannot be reached, it fails only for a tag that has no move here. */
  async refreshTag(tag: string, signal: AbortSignal): Promise<void> {
    const reference = { type: 'tag', tag: checkTag(tag) } as const
    const answered = await this.#run(signal, (running) => this.#resolver.refresh(reference, running))
    if (!this.#state.tags.head(tag)) throw answered ? unknownTagError(tag) : this.#keepers.unreachable()
  }

  /** Does nothing if it is destroyed already. */
  destroy(broadcast: Target, { force, signal }: { force?: boolean; signal: AbortSignal }): Promise<void> {
    return this.#run(signal, (running) => this.#author.destroy(broadcast, { force, signal: running }))
  }

  /** The live broadcasts, oldest first. */
  list(): BroadcastRecord[] {
    return this.#state.list()
  }

  /** The live names of a digest, newest first. Hidden ones too, since their bytes must stay. */
  named(digest: string): BroadcastRecord[] {
    return this.#state.named(digest).map(({ broadcast }) => broadcast)
  }

  /**
   * The signed records of a digest's live names and tags, which `restore` takes back. Each tag's move comes with the
   * ones just before it, which say what a rollback leads to and what a follower served last.
   */
  signedNames(digest: string): Uint8Array[] {
    const { tags } = this.#state
    const names = this.#state.named(digest)
    const heads = names.flatMap((naming) => tags.headsAt(naming))
    return [...names, ...heads, ...heads.flatMap((head) => tags.parentsOf(head))].map(({ bytes }) => bytes)
  }

  /** Takes in records that were kept outside the database. Damaged ones are skipped, and a destruction still wins. */
  async restore(signed: Uint8Array[]): Promise<void> {
    const checked = await Promise.all(signed.map((bytes) => this.#ledger.check([bytes]).catch(() => [])))
    if (signed.length > 0) await this.#ledger.add(checked.flat(), { from: this.#network.id, sync: true })
  }

  /** The live broadcasts that may be versions of the same thing, newest first. */
  namesLike(filename: string, kind: Kind): BroadcastRecord[] {
    return this.#state.alike(filename, kind)
  }

  tagsOf(broadcast: Target): string[] {
    return this.#state.tags.headsAt(broadcast).map(({ tag }) => tag)
  }

  current(tag: string): BroadcastRecord | undefined {
    const head = this.#state.tags.head(tag)
    return head && this.#state.live(head)
  }

  /** Newest first. */
  async history(tag: string): Promise<PastMove[]> {
    const moves: Move[] = []
    for await (const move of this.#state.tags.history(tag)) moves.push(move)
    const conflicts = await conflictsIn(moves)
    return moves.map((move) => ({ ...pastMove(move), conflictsWith: conflicts.get(move)?.sort((a, b) => b - a) }))
  }

  /** Whether it is one of the last two names under which the tag has had these bytes. */
  servedAs(tag: string, { number, digest }: Target): boolean {
    const names = new Set<number>()
    for (const move of this.#state.tags.moves(tag)) {
      if (move.digest === digest) names.add(move.number)
      else if (names.size > 0) break
      if (names.has(number) || names.size === 2) break
    }
    return names.has(number)
  }

  lastMoveTo(tag: string, broadcast: Target): PastMove | undefined {
    for (const move of this.#state.tags.moves(tag)) if (isSameTarget(move, broadcast)) return pastMove(move)
    return undefined
  }

  /** Resolves at the first reconciliation, or when the first round of dialling has brought none. */
  async #settle(): Promise<void> {
    const caughtUp = new Promise<void>((resolve) => this.once('ready', resolve))
    await Promise.race([caughtUp, this.#network.rejoined.then(() => this.#reconciler.pullsEnded())])
    this.#hasSettled = true
    if (this.#network.isFounder) this.#becomeReady()
  }

  #becomeReady(): void {
    if (this.#ready || this.#stopping.signal.aborted) return
    this.#ready = true
    this.emit('ready')
  }

  #report(changes: Change[]): void {
    const tags = new Set<string>()
    for (const { added, removed, turn } of changes) {
      if (added.type === 'foreign') continue
      if (added.type === 'name' && !removed && this.#state.live(added)) this.emit('named', added.broadcast)
      if (added.type === 'destruction' && removed?.type === 'name') {
        this.emit('destroyed', removed.broadcast, destroyedError(added))
      }
      if (turn) tags.add(turn.to.tag)
      if (added.type !== 'move') for (const { tag } of this.#state.tags.headsAt(added)) tags.add(tag)
    }
    const moved = new Set(changes.flatMap(({ added }) => (added.type === 'move' ? added.tag : [])))
    for (const tag of moved) this.#reportConflict(tag)
    const ends = changes.flatMap(({ turn }) => [turn?.from ?? [], turn?.to ?? []].flat())
    for (const digest of new Set(ends.map((move) => move.digest))) this.emit('retagged', digest)
    for (const tag of tags) this.emit('tagged', tag)
    if (changes.some(({ added }) => added.type === 'expiry')) this.emit('expired')
  }

  #reportConflict(tag: string): void {
    const [winner, ...losers] = this.#state.tags.contenders(tag).map(pastMove)
    if (!winner || losers.every(({ name }) => name === winner.name)) return
    const outcome = `the latest, to ${winner.name}, wins over ${losers.map(({ name }) => name).join(', ')}`
    this.#log.warn({ tag, winner, losers }, `conflict: moves of the tag ${tag} did not know of each other; ${outcome}`)
  }

  async #run<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    using scope = new Scope([signal, this.#stopping.signal])
    scope.signal.throwIfAborted()
    return await work(scope.signal)
  }
}

function pastMove({ sequence, number, digest, rollback, author, at }: Move): PastMove {
  const movedAt = new Date(at).toISOString()
  return { sequence, number, name: nameOf(number), digest, rollback, movedBy: author, movedAt }
}
