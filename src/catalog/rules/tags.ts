import { TimeSlice } from '../../base/time-slice.ts'
import { isSameTarget, type Move, type MoveId, type Target } from '../record.ts'
import type { Archive } from '../storage/archive.ts'
import { type IndexedMove, MoveIndex } from '../storage/move-index.ts'
import { INDEXES } from '../storage/sublevel.ts'
import { exclude, include, type Table, type Tables } from '../storage/tables.ts'

/** As many as fit a record with room to spare. */
export const MAX_PARENTS = 64

/** A change of a tag's head. */
export interface Turn {
  from?: Move
  to: Move
}

const latestFirst = (a: IndexedMove, b: IndexedMove): number => b.at - a.at || (a.id < b.id ? 1 : -1)
/** A plain move also loses to some with its own sequence number. */
const clears = ({ kind, sequence }: IndexedMove, floor: number): boolean =>
  kind === 'plain' ? sequence > floor : sequence >= floor

/**
 * Puts each tag's moves in order. A move beats all that it knew of, and of the moves that none has beaten, the latest
 * by the clock is the head. No move is kept in memory.
 */
export class Tags {
  readonly #archive: Archive
  readonly #index: MoveIndex
  readonly #heads: Table<{ id: string; floor: number }>
  readonly #tagsByNumber: Table<string[]>

  constructor({ tables, archive }: { tables: Tables; archive: Archive }) {
    this.#archive = archive
    this.#index = new MoveIndex(tables)
    this.#heads = tables.open(`${INDEXES}/head`)
    this.#tagsByNumber = tables.open(`${INDEXES}/tags`)
  }

  /** Returns nothing unless the tag has a new head. */
  add(move: Move): Turn | undefined {
    const { tag } = move
    const top = this.#index.top(tag)
    this.#index.add(move)
    const saved = this.#heads.get(tag)
    // As for nearly all of a long history, which arrives in no order.
    if (saved && move.sequence < saved.floor && this.#index.top(tag) === top) return undefined

    const [head] = this.moves(tag)
    if (!head) return undefined
    const before = saved && this.#read(saved)
    this.#heads.set(tag, { id: head.id, floor: this.#floor(tag) })
    if (before && before.number !== head.number) exclude(this.#tagsByNumber, `${before.number}`, tag)
    include(this.#tagsByNumber, `${head.number}`, tag)
    return head.id !== saved?.id || head.id === move.id ? { from: before, to: head } : undefined
  }

  /** The move that says where the tag points now. */
  head(tag: string): Move | undefined {
    const saved = this.#heads.get(tag)
    return saved && (this.#read(saved) ?? this.moves(tag).next().value)
  }

  /** The heads of the tags that point at it. */
  headsAt(target: Target): Move[] {
    const tags = this.#tagsByNumber.get(`${target.number}`) ?? []
    return tags.flatMap((tag) => this.head(tag) ?? []).filter((head) => isSameTarget(head, target))
  }

  /** Those of the moves that it lists as its parents that are here. */
  parentsOf({ parents = [] }: Move): Move[] {
    return parents.flatMap((parent) => this.#read(parent) ?? [])
  }

  /** The moves that none has beaten, the head first. More than one is a conflict. */
  contenders(tag: string): Move[] {
    const floor = this.#floor(tag)
    const unbeaten = this.#unfollowed(tag, floor).sort(latestFirst)
    return unbeaten.flatMap((listed) => this.#read(listed) ?? [])
  }

  /** What the tag's next move has to say in order to beat those that are here. */
  next(tag: string): { sequence: number; parents: MoveId[] } {
    const last = [this.head(tag) ?? [], this.contenders(tag), this.#unfollowed(tag, 0)].flat()
    const parents = new Map(last.map(({ sequence, id }) => [id, { sequence, id }]))
    return { sequence: this.#index.top(tag) + 1, parents: [...parents.values()].slice(0, MAX_PARENTS) }
  }

  /** Highest sequence number first. */
  *bySequence(tag: string): Generator<Move> {
    for (const listed of this.#index.all(tag)) {
      const move = this.#read(listed)
      if (move) yield move
    }
  }

  /** Newest first: each is what the head would be without those before it. Read only as far as they are asked for. */
  *moves(tag: string): Generator<Move, undefined> {
    const floor = this.#floor(tag)
    const given = new Set<string>()
    const childrenGiven = new Map<string, number>()
    const isUnbeaten = (listed: IndexedMove) =>
      clears(listed, floor) && listed.children === (childrenGiven.get(listed.id) ?? 0)
    const linked = new Set(this.#unfollowed(tag, floor).filter(({ kind }) => kind === 'linked'))
    const plains = this.#index.plain(tag)
    let plain = plains.next().value
    for (;;) {
      const [latest] = [...linked, ...(plain && isUnbeaten(plain) ? [plain] : [])].sort(latestFirst)
      if (!latest) break
      given.add(latest.id)
      const move = this.#read(latest)
      if (move) yield move
      if (!linked.delete(latest)) plain = plains.next().value
      for (const parent of move?.parents ?? []) {
        childrenGiven.set(parent.id, (childrenGiven.get(parent.id) ?? 0) + 1)
        const listed = this.#index.find(tag, parent)
        if (listed?.kind === 'linked' && isUnbeaten(listed)) linked.add(listed)
      }
    }
    for (const listed of this.#index.all(tag)) {
      const move = given.has(listed.id) ? undefined : this.#read(listed)
      if (move) yield move
    }
  }

  /** The same, for a reader that may go through very many. */
  async *history(tag: string): AsyncGenerator<Move> {
    const timeSlice = new TimeSlice()
    for (const move of this.moves(tag)) {
      yield move
      await timeSlice.step()
    }
  }

  /**
   * The nearest version that `accepts` among those that rollbacks would go through. A rollback undoes the moves since
   * its version rather than being one, so a second rollback goes further back and not forward again.
   */
  async findVersion(tag: string, accepts: (version: Target) => boolean): Promise<Target | undefined> {
    /** Rollbacks to a version that was not there to return to. They count as plain moves. */
    const strays = new Set<string>()
    for (;;) {
      const undoing: Move[] = []
      for await (const move of this.history(tag)) {
        if (move.rollback && !strays.has(move.id)) undoing.push(move)
        else while (undoing.length > 0 && isSameTarget(undoing.at(-1)!, move)) undoing.pop()
        if (undoing.length === 0 && accepts(move)) return move
      }
      if (undoing.length === 0) return undefined
      strays.add(undoing.at(-1)!.id)
    }
  }

  /** The sequence number of the highest parent that is awaited. It may have known of any move below, so none counts. */
  #floor(tag: string): number {
    for (const { kind, sequence } of this.#index.looseEnds(tag)) if (kind === 'awaited') return sequence
    return 0
  }

  /** The moves from `floor` up that no move here has followed. */
  #unfollowed(tag: string, floor: number): IndexedMove[] {
    const [plain] = this.#index.plain(tag)
    const found = plain?.children === 0 && clears(plain, floor) ? [plain] : []
    for (const listed of this.#index.looseEnds(tag)) {
      if (listed.sequence < floor) break
      if (listed.kind === 'linked') found.push(listed)
    }
    return found
  }

  #read({ id }: { id: string }): Move | undefined {
    const move = this.#archive.get(id)
    return move?.type === 'move' ? move : undefined
  }
}
