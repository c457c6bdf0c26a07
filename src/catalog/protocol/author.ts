import { BcastdError } from '../../base/errors.ts'
import { waitAtMost } from '../../base/waiting.ts'
import type { Facts } from '../../content/facts.ts'
import { MAX_LIVE_BROADCASTS } from '../../content/limits.ts'
import { checkTag, nameOf } from '../../content/reference.ts'
import {
  type BroadcastRecord,
  type CatalogRecord,
  createRecord,
  isSameTarget,
  type Statement,
  type Target,
} from '../record.ts'
import type { Ledger } from '../rules/ledger.ts'
import { exactly, lookUp, unknownTagError } from '../rules/lookup.ts'
import type { CatalogState } from '../rules/state.ts'
import { MAX_PARENTS } from '../rules/tags.ts'
import { type Signer, signerOf } from '../signature.ts'
import type { Gossip } from './gossip.ts'
import type { Keepers } from './keepers.ts'
import type { Network } from './network.ts'
import type { Numbering } from './numbering.ts'
import type { Queries } from './queries.ts'

/** Longer than for a look-up, since a write that starts too early can take a number twice. */
const SETTLE_MS = 10_000

/** Runs once a broadcast has its number, for what must be on disk before its name is. */
export type BeforeNaming = (broadcast: { name: string; digest: string }) => Promise<void>

interface Dependencies {
  network: Network
  ledger: Ledger
  keepers: Keepers
  numbering: Numbering
  queries: Queries
  gossip: Gossip
  settled: Promise<void>
}

interface Distribution {
  key: string
  keepers: string[] | undefined
  /** This node's own write. */
  synced: Promise<void>
  signal: AbortSignal
}

/** Makes this node's records. Each is synced here and on a majority of its keepers before the call returns. */
export class Author {
  readonly #deps: Dependencies
  readonly #state: CatalogState
  readonly #sign: Signer

  constructor(deps: Dependencies) {
    this.#deps = deps
    this.#state = deps.ledger.state
    this.#sign = signerOf(deps.network.privateKey)
  }

  checkRoom(): void {
    if (this.#state.liveCount < MAX_LIVE_BROADCASTS) return
    const limit = MAX_LIVE_BROADCASTS.toLocaleString('en')
    throw new BcastdError('refused', `the cluster has its limit of ${limit} live broadcasts: destroy some first`)
  }

  async publish(facts: Facts, signal: AbortSignal, beforeNaming?: BeforeNaming): Promise<BroadcastRecord> {
    await this.#settle(signal)
    this.checkRoom()
    const { number, keepers, place } = await this.#deps.numbering.take(signal)
    await beforeNaming?.({ name: nameOf(number), digest: facts.digest })
    await this.#commit({ ...facts, type: 'name', number, place }, signal, keepers)
    return this.#live({ number, digest: facts.digest })
  }

  async moveTag(tag: string, target: Target, signal: AbortSignal): Promise<void> {
    await this.#refreshTag(tag, signal)
    this.#live(target)
    const [head, rival] = this.#state.tags.contenders(tag)
    // The same target is worth a move if that settles a conflict, or one that may be brewing out of sight.
    const isSettled = head && isSameTarget(head, target) && !rival && this.#deps.keepers.missing.length === 0
    if (!isSettled) await this.#move(tag, target, { rollback: false, signal })
  }

  async rollback(tag: string, signal: AbortSignal): Promise<BroadcastRecord> {
    await this.#refreshTag(tag, signal)
    if (!this.#state.tags.head(tag)) throw unknownTagError(tag)
    const previous = await this.#state.previous(tag)
    if (!previous) {
      const advice = `'bcastd tag ${tag}' shows its history`
      throw new BcastdError('refused', `tag ${tag} has no earlier version left to roll back to: ${advice}`)
    }
    const broadcast = this.#live(previous)
    await this.#move(tag, broadcast, { rollback: true, signal })
    return broadcast
  }

  async destroy(target: Target, { force, signal }: { force?: boolean; signal: AbortSignal }): Promise<void> {
    await this.#settle(signal)
    await this.#deps.queries.ask(exactly(target), signal)
    if (!force) await this.#refuseIfTagged(target, signal)
    const { number, digest } = target
    if (this.#state.live(target)) await this.#commit({ type: 'destruction', number, digest }, signal)
  }

  /** Makes a record and sends it to the neighbours, without waiting for any of them. */
  async announce(statement: Statement): Promise<void> {
    const record = createRecord(statement, this.#sign, Date.now())
    if (record.type === 'destruction') await this.#writeAhead(record)
    const synced = this.#deps.ledger.add([record], { sync: true })
    this.#deps.gossip.spread(record, [])
    await synced
  }

  /** Otherwise a crash could leave the name alive and its bytes deleted. On a full disk, deleting them is the cure. */
  #writeAhead(destruction: CatalogRecord): Promise<void> {
    return this.#deps.ledger.writeAhead(destruction).catch(() => {})
  }

  async #refuseIfTagged(target: Target, signal: AbortSignal): Promise<void> {
    // A tag may have moved away a moment ago.
    await Promise.all(this.#state.tags.headsAt(target).map(({ tag }) => this.#refreshTag(tag, signal)))
    const tags = this.#state.tags.headsAt(target).map(({ tag }) => tag)
    if (tags.length === 0 || !this.#state.live(target)) return
    const advice = 'move the tag first, or use --force'
    throw new BcastdError('refused', `${nameOf(target.number)} is tagged ${tags.join(', ')}: ${advice}`)
  }

  async #move(tag: string, { number, digest }: Target, how: { rollback: boolean; signal: AbortSignal }): Promise<void> {
    const { tags } = this.#state
    const needsAnother = tags.contenders(tag).length > MAX_PARENTS
    await this.#commit({ type: 'move', number, digest, tag, rollback: how.rollback, ...tags.next(tag) }, how.signal)
    if (needsAnother) await this.#move(tag, { number, digest }, how)
  }

  async #commit(statement: Statement, signal: AbortSignal, keepers?: string[]): Promise<void> {
    signal.throwIfAborted()
    const record = createRecord(statement, this.#sign, Date.now())
    const key = statement.type === 'move' ? statement.tag : nameOf(statement.number)
    if (record.type === 'destruction') await this.#writeAhead(record)
    const synced = this.#deps.ledger.add([record], { sync: true })
    try {
      await Promise.all([synced, this.#distribute(record, { key, keepers, synced, signal })])
    } catch (cause) {
      if (!(cause instanceof BcastdError)) throw cause
      const outcome = `${key} has changed on this node, but its keepers have not confirmed that`
      throw new BcastdError(cause.code, `${outcome}: ${cause.message}`, { cause })
    }
  }

  async #distribute(record: CatalogRecord, { key, keepers: found, synced, signal }: Distribution): Promise<void> {
    const { network, gossip } = this.#deps
    const keepers = found ?? (await this.#deps.keepers.find(key, signal))
    const ask = async (keeper: string): Promise<true> => {
      await (keeper === network.id ? synced : gossip.entrust(keeper, record))
      return true
    }
    const kept = this.#deps.keepers.poll({ key, keepers, ask, majority: true }, signal)
    // While the keepers sync, so that the others have most likely heard by the time the caller does.
    gossip.spread(record, keepers)
    await kept
  }

  async #refreshTag(tag: string, signal: AbortSignal): Promise<void> {
    checkTag(tag)
    await this.#settle(signal)
    await this.#deps.queries.ask({ type: 'tag', tag }, signal, { needsWitness: false })
  }

  #settle(signal: AbortSignal): Promise<void> {
    return waitAtMost(SETTLE_MS, signal, this.#deps.settled)
  }

  #live(target: Target): BroadcastRecord {
    const found = lookUp(this.#state, exactly(target))
    if (found instanceof BcastdError) throw found
    return found
  }
}
