import { Breather } from '../content/breather.ts'
import type { Archive } from './archive.ts'
import { type Count, counting, reached, STRETCH } from './count.ts'
import { isSameTarget, type Move, type Target } from './record.ts'
import { INDEXES } from './shelf.ts'
import { exclude, include, type Table, type Tables } from './tables.ts'

/** How many sequence numbers share a key. It divides a stretch. */
const PAGE_LENGTH = 32

type Listed = [sequence: number, id: string]

/** Moves made at the same moment share a sequence number, and their ids decide. */
const newestFirst = (a: Listed, b: Listed): number => b[0] - a[0] || (a[1] < b[1] ? 1 : -1)
const pageOf = (sequence: number): number => Math.floor(sequence / PAGE_LENGTH)

/**
 * Finds tags' moves, none of which is kept in memory.
 * A move far beyond all the others does not count, or no later one could outrank it.
 */
export class Tags {
  readonly #archive: Archive
  readonly #sequences: Table<Count>
  readonly #pages: Table<Listed[]>
  readonly #tagsByNumber: Table<string[]>

  constructor({ tables, archive }: { tables: Tables; archive: Archive }) {
    this.#archive = archive
    this.#sequences = tables.open(`${INDEXES}/sequences`)
    this.#pages = tables.open(`${INDEXES}/moves`)
    this.#tagsByNumber = tables.open(`${INDEXES}/tags`)
  }

  /** Says whether the tag has a new head. */
  add({ tag, sequence, id }: Move): boolean {
    const before = this.head(tag)
    const key = `${tag}/${pageOf(sequence)}`
    const others = this.#pages.get(key)?.filter(([, other]) => other !== id) ?? []
    this.#pages.set(key, [...others, [sequence, id] satisfies Listed].sort(newestFirst))
    this.#sequences.set(tag, counting(this.#sequences.get(tag) ?? [], sequence))

    const head = this.head(tag)
    if (!head) return false
    if (before && before.number !== head.number) exclude(this.#tagsByNumber, `${before.number}`, tag)
    include(this.#tagsByNumber, `${head.number}`, tag)
    return head.id !== before?.id || head.id === id
  }

  /** The move that says where the tag points now. */
  head(tag: string): Move | undefined {
    const [head] = this.moves(tag)
    return head
  }

  /** The heads of the tags that point at it. */
  headsAt(target: Target): Move[] {
    const tags = this.#tagsByNumber.get(`${target.number}`) ?? []
    return tags.flatMap((tag) => this.head(tag) ?? []).filter((head) => isSameTarget(head, target))
  }

  /** Newest first, and read only as far as they are asked for. */
  *moves(tag: string): Generator<Move> {
    for (const highest of reached(this.#sequences.get(tag) ?? []).toReversed()) {
      for (let page = pageOf(highest); page >= pageOf(highest - (highest % STRETCH)); page--) {
        for (const [, id] of this.#pages.get(`${tag}/${page}`) ?? []) {
          const move = this.#archive.get(id)
          if (move?.type === 'move') yield move
        }
      }
    }
  }

  /** The same, for a reader that may go through very many. */
  async *history(tag: string): AsyncGenerator<Move> {
    const breather = new Breather()
    for (const move of this.moves(tag)) {
      yield move
      await breather.step()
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
}
