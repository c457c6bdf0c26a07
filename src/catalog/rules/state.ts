import { Multimap } from '../../base/multimap.ts'
import type { Kind } from '../../content/manifest.ts'
import { type Count, counting, reached } from '../count.ts'
import { oldestFirst } from '../order.ts'
import {
  type BroadcastRecord,
  type CatalogRecord,
  type Destruction,
  isSameTarget,
  type Naming,
  type Ruling,
  type Target,
} from '../record.ts'
import type { Archive } from '../storage/archive.ts'
import { INDEXES } from '../storage/sublevel.ts'
import type { Table, Tables } from '../storage/tables.ts'
import { Rulings } from './rulings.ts'
import { Tags, type Turn } from './tags.ts'
import { Tombstones } from './tombstones.ts'

/** The ids of the names that are not destroyed and of their rulings, which are all that a start has to read. */
export const LIVE = `${INDEXES}/live`

/** All that is kept of one `name@digest`: its name while it lives, then its tombstone. */
export type Standing = Naming | Destruction

/** A record that was taken in, and the one that it made obsolete. */
export interface Change {
  added: CatalogRecord
  removed?: Standing
  turn?: Turn
}

const weightOf = (standing: Standing): number => (standing.type === 'name' ? 0 : standing.timed ? 1 : 2)
const outranks = (a: Standing, b: Standing): boolean =>
  weightOf(a) === weightOf(b) ? a.id < b.id : weightOf(a) > weightOf(b)
const likeness = ({ kind, filename }: { kind: Kind; filename: string }): string => `${kind}/${filename}`

/**
 * What a set of records means. Their order and repetition make no difference, and neither does this node's clock.
 * Live names are in memory, and all else is read from disk when it is asked for.
 */
export class CatalogState {
  readonly tags: Tags
  readonly rulings: Rulings
  readonly #archive: Archive
  readonly #tombstones: Tombstones
  readonly #counts: Table<Count>
  readonly #liveIds: Table<true>
  readonly #live = new Set<BroadcastRecord>()
  readonly #byNumber = new Multimap<number, Naming>()
  readonly #byDigest = new Multimap<string, Naming>()
  readonly #alike = new Multimap<string, BroadcastRecord>()
  #lastRank = 0

  constructor(deps: { tables: Tables; archive: Archive }) {
    this.tags = new Tags(deps)
    this.#archive = deps.archive
    this.#tombstones = new Tombstones(deps)
    this.#counts = deps.tables.open(`${INDEXES}/count`)
    this.#liveIds = deps.tables.open(LIVE)
    this.rulings = new Rulings({ archive: deps.archive, liveIds: this.#liveIds })
  }

  /** One more than the highest that any record mentions, leaving out those far beyond all the others. */
  get nextNumber(): number {
    return (reached(this.#numbers).at(-1) ?? -1) + 1
  }

  /** The highest rank of the far numbers that have been live in this run. */
  get lastRank(): number {
    return this.#lastRank
  }

  get liveCount(): number {
    return this.#live.size
  }

  /** Brings a record that is listed under `LIVE` back into memory. */
  restore(id: string): void {
    const record = this.#archive.get(id)
    if (record?.type === 'name') this.#remember(record)
    else if (record?.type === 'expiry' || record?.type === 'reprieve') this.rulings.remember(record)
    else this.#liveIds.delete(id)
  }

  /** Returns nothing if the record is already here, or obsolete. */
  add(record: CatalogRecord): Change | undefined {
    if (this.#archive.has(record.id)) return undefined
    let removed: Standing | undefined
    if (record.type === 'name' || record.type === 'destruction') {
      removed = this.standing(record)
      if (removed && outranks(removed, record)) return undefined
      if (removed) this.#removeStanding(removed)
      this.#addStanding(record)
    } else if (record.type === 'expiry' || record.type === 'reprieve') {
      if (this.standing(record)?.type === 'destruction' || !this.rulings.add(record)) return undefined
    }
    this.#archive.add(record)
    const turn = record.type === 'move' ? this.tags.add(record) : undefined
    if (record.type !== 'foreign') this.#count(record.number)
    if (record.type === 'name' && record.broadcast.place) this.#count(record.broadcast.place.before - 1)
    return { added: record, removed, turn }
  }

  standing(target: Target): Standing | undefined {
    return this.withNumber(target.number).find(({ digest }) => digest === target.digest)
  }

  live({ number, digest }: Target): BroadcastRecord | undefined {
    return this.#byNumber.get(number).find((naming) => naming.digest === digest)?.broadcast
  }

  /** The expiry that hides a live name. None does while a tag points there, whichever came first. */
  expiryOf(target: Target): Ruling | undefined {
    const ruling = this.rulings.of(target)
    return ruling?.type === 'expiry' && this.tags.headsAt(target).length === 0 ? ruling : undefined
  }

  withNumber(number: number): Standing[] {
    return [...this.#byNumber.get(number), ...this.#tombstones.withNumber(number)].sort(oldestFirst)
  }

  /** The live names of a digest, newest first. */
  named(digest: string): Naming[] {
    return this.#byDigest
      .get(digest)
      .sort((a, b) => oldestFirst(a.broadcast, b.broadcast))
      .toReversed()
  }

  /** Those, and then the newest of its tombstones. */
  withDigest(digest: string): Standing[] {
    return [this.named(digest), this.#tombstones.lastOf(digest) ?? []].flat()
  }

  /** Live broadcasts that are not hidden, oldest first. */
  list(): BroadcastRecord[] {
    return [...this.#live].filter((broadcast) => !this.expiryOf(broadcast)).sort(oldestFirst)
  }

  /** Live broadcasts, newest first. */
  alike(filename: string, kind: Kind): BroadcastRecord[] {
    return this.#alike.get(likeness({ kind, filename })).sort(oldestFirst).toReversed()
  }

  /** Where a rollback leads: the nearest earlier version that is not known to be destroyed or expired. */
  async previous(tag: string): Promise<Target | undefined> {
    const head = this.tags.head(tag)
    if (!head) return undefined
    const isUsable = (version: Target) =>
      !isSameTarget(version, head) && this.standing(version)?.type !== 'destruction' && !this.expiryOf(version)
    return this.tags.findVersion(tag, isUsable)
  }

  get #numbers(): Count {
    return this.#counts.get('names') ?? []
  }

  #count(number: number): void {
    this.#counts.set('names', counting(this.#numbers, number))
  }

  #addStanding(standing: Standing): void {
    if (standing.type === 'destruction') {
      this.rulings.clear(standing)
      return this.#tombstones.add(standing)
    }
    this.#liveIds.set(standing.id, true)
    this.#remember(standing)
  }

  #remember(naming: Naming): void {
    this.#byNumber.add(naming.number, naming)
    this.#byDigest.add(naming.digest, naming)
    this.#live.add(naming.broadcast)
    this.#lastRank = Math.max(this.#lastRank, naming.broadcast.place?.rank ?? 0)
    this.#alike.add(likeness(naming.broadcast), naming.broadcast)
  }

  #removeStanding(standing: Standing): void {
    this.#archive.delete(standing.id)
    if (standing.type === 'destruction') return this.#tombstones.delete(standing)
    this.#liveIds.delete(standing.id)
    this.#byNumber.delete(standing.number, standing)
    this.#byDigest.delete(standing.digest, standing)
    this.#live.delete(standing.broadcast)
    this.#alike.delete(likeness(standing.broadcast), standing.broadcast)
  }
}
