import type { Kind } from '../content/manifest.ts'
import { Count } from './count.ts'
import { Groups } from './groups.ts'
import type { Broadcast, CatalogRecord, Destruction, Move, Naming, Target } from './record.ts'
import { TagHistory } from './tag-history.ts'

/** All that is kept of one `name@digest`: its name while it lives, then its tombstone. */
export type Standing = Naming | Destruction

/** A record that was taken in, and the one that it made obsolete. */
export interface Change {
  added: CatalogRecord
  removed?: Standing
  /** The tag whose head it changed. */
  movedTag?: string
}

const outranks = (a: Standing, b: Standing): boolean => (a.type === b.type ? a.id < b.id : a.type === 'destruction')
const oldestFirst = (a: Target, b: Target): number => a.number - b.number || (a.digest < b.digest ? -1 : 1)
const likeness = ({ kind, filename }: { kind: Kind; filename: string }): string => `${kind}/${filename}`

/** What a set of records means. Their order and repetition make no difference, and neither does any clock. */
export class CatalogState {
  readonly #records = new Map<string, CatalogRecord>()
  readonly #byNumber = new Groups<number, Standing>()
  readonly #byDigest = new Groups<string, Standing>()
  readonly #live = new Set<Broadcast>()
  readonly #alike = new Groups<string, Broadcast>()
  readonly #tags = new Map<string, TagHistory>()
  readonly #headsByNumber = new Groups<number, Move>()
  readonly #numbers = new Count()

  /** One more than the highest that any record mentions, leaving out those far beyond all the others. */
  get nextNumber(): number {
    return this.#numbers.next
  }

  get recordCount(): number {
    return this.#records.size
  }

  get liveCount(): number {
    return this.#live.size
  }

  /** Returns nothing if the record is already here, or obsolete. */
  add(record: CatalogRecord): Change | undefined {
    if (this.#records.has(record.id)) return undefined
    let removed: Standing | undefined
    if (record.type === 'name' || record.type === 'destruction') {
      removed = this.standing(record)
      if (removed && outranks(removed, record)) return undefined
      if (removed) this.#removeStanding(removed)
      this.#addStanding(record)
    }
    const movedTag = record.type === 'move' && this.#addMove(record) ? record.tag : undefined
    if (record.type !== 'foreign') this.#numbers.add(record.number)
    this.#records.set(record.id, record)
    return { added: record, removed, movedTag }
  }

  record(id: string): CatalogRecord | undefined {
    return this.#records.get(id)
  }

  standing({ number, digest }: Target): Standing | undefined {
    return this.#byNumber.get(number).find((standing) => standing.digest === digest)
  }

  live(target: Target): Broadcast | undefined {
    const standing = this.standing(target)
    return standing?.type === 'name' ? standing.broadcast : undefined
  }

  withNumber(number: number): Standing[] {
    return this.#byNumber.get(number).toSorted(oldestFirst)
  }

  /** Newest first. */
  withDigest(digest: string): Standing[] {
    return this.#byDigest.get(digest).sort(oldestFirst).toReversed()
  }

  /** Live broadcasts, oldest first. */
  list(): Broadcast[] {
    return [...this.#live].sort(oldestFirst)
  }

  /** Live broadcasts, newest first. */
  alike(filename: string, kind: Kind): Broadcast[] {
    return this.#alike.get(likeness({ kind, filename })).sort(oldestFirst).toReversed()
  }

  /** Oldest first, from a sequence number on. */
  moves(tag: string, since = 0): Move[] {
    return this.#tags.get(tag)?.since(since) ?? []
  }

  /** The move that says where the tag points now. */
  head(tag: string): Move | undefined {
    return this.#tags.get(tag)?.head
  }

  /** The heads of the tags that point at it. */
  headsAt({ number, digest }: Target): Move[] {
    return this.#headsByNumber.get(number).filter((head) => head.digest === digest)
  }

  /** Where a rollback leads: the nearest earlier version that is not known to be destroyed. */
  previous(tag: string): Target | undefined {
    const earlier = this.#tags.get(tag)?.earlierVersions()
    return earlier?.find((target) => this.standing(target)?.type !== 'destruction')
  }

  #addStanding(standing: Standing): void {
    this.#byNumber.add(standing.number, standing)
    this.#byDigest.add(standing.digest, standing)
    if (standing.type !== 'name') return
    this.#live.add(standing.broadcast)
    this.#alike.add(likeness(standing.broadcast), standing.broadcast)
  }

  #removeStanding(standing: Standing): void {
    this.#records.delete(standing.id)
    this.#byNumber.delete(standing.number, standing)
    this.#byDigest.delete(standing.digest, standing)
    if (standing.type !== 'name') return
    this.#live.delete(standing.broadcast)
    this.#alike.delete(likeness(standing.broadcast), standing.broadcast)
  }

  /** Says whether the tag has a new head. */
  #addMove(move: Move): boolean {
    const history = this.#tags.get(move.tag) ?? new TagHistory()
    this.#tags.set(move.tag, history)
    const before = history.head
    history.add(move)
    const { head } = history
    if (!head || head === before) return false
    if (before) this.#headsByNumber.delete(before.number, before)
    this.#headsByNumber.add(head.number, head)
    return true
  }
}
