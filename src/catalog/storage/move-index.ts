import { type Count, counting, reached, STRETCH } from '../count.ts'
import type { Move, MoveId } from '../record.ts'
import { INDEXES } from './sublevel.ts'
import type { Table, Tables } from './tables.ts'

/** How many sequence numbers share a key. It divides a stretch. */
const PAGE_LENGTH = 32

export interface IndexedMove extends MoveId {
  /** A linked move lists its parents, and a plain one does not. An awaited one is a parent that has yet to arrive. */
  kind: 'linked' | 'plain' | 'awaited'
  at: number
  /** How many moves list it as a parent. */
  children: number
}

const highestFirst = (a: MoveId, b: MoveId): number => b.sequence - a.sequence || (a.id < b.id ? 1 : -1)
const pageOf = (sequence: number): number => Math.floor(sequence / PAGE_LENGTH)
const isLooseEnd = ({ kind, children }: IndexedMove): boolean =>
  kind === 'awaited' || (kind === 'linked' && children === 0)

/**
 * Lists each tag's moves by sequence number, highest first, and reads only as far as it is asked to.
 * A move far beyond all the others is left out, or no later one could have a higher number.
 */
export class MoveIndex {
  readonly #pages: Table<IndexedMove[]>
  readonly #loosePages: Table<number[]>
  readonly #sequences: Table<Count>
  readonly #plainSequences: Table<Count>

  constructor(tables: Tables) {
    this.#pages = tables.open(`${INDEXES}/moves`)
    this.#loosePages = tables.open(`${INDEXES}/loose`)
    this.#sequences = tables.open(`${INDEXES}/sequences`)
    this.#plainSequences = tables.open(`${INDEXES}/plain`)
  }

  add(move: Move): void {
    const { tag, sequence, id, at, parents } = move
    const { kind = 'awaited', children = 0 } = this.find(tag, move) ?? {}
    // It was damaged on disk, and has come again.
    if (kind !== 'awaited') return
    this.#put(tag, { sequence, id, kind: parents ? 'linked' : 'plain', at, children })
    for (const parent of parents ?? []) {
      const listed = this.find(tag, parent) ?? { ...parent, kind: 'awaited', at: 0, children: 0 }
      this.#put(tag, { ...listed, children: listed.children + 1 })
    }
    this.#sequences.set(tag, counting(this.#sequences.get(tag) ?? [], sequence))
    if (!parents) this.#plainSequences.set(tag, counting(this.#plainSequences.get(tag) ?? [], sequence))
  }

  find(tag: string, { sequence, id }: MoveId): IndexedMove | undefined {
    return this.#page(tag, pageOf(sequence)).find((listed) => listed.id === id && listed.sequence === sequence)
  }

  /** The highest sequence number, or 0. */
  top(tag: string): number {
    return reached(this.#sequences.get(tag) ?? []).at(-1) ?? 0
  }

  *all(tag: string): Generator<IndexedMove> {
    for (const listed of this.#below(tag, this.#sequences)) if (listed.kind !== 'awaited') yield listed
  }

  *plain(tag: string): Generator<IndexedMove, undefined> {
    for (const listed of this.#below(tag, this.#plainSequences)) if (listed.kind === 'plain') yield listed
  }

  /** The linked moves that are nobody's parent, and the parents that are awaited. */
  *looseEnds(tag: string): Generator<IndexedMove> {
    const top = this.top(tag)
    for (const page of this.#loosePages.get(tag) ?? []) {
      yield* this.#page(tag, page).filter((listed) => isLooseEnd(listed) && listed.sequence <= top)
    }
  }

  *#below(tag: string, counts: Table<Count>): Generator<IndexedMove> {
    const top = this.top(tag)
    for (const highest of (counts.get(tag) ?? []).filter((sequence) => sequence <= top).toReversed()) {
      for (let page = pageOf(highest); page >= pageOf(highest - (highest % STRETCH)); page--) {
        yield* this.#page(tag, page)
      }
    }
  }

  #page(tag: string, page: number): IndexedMove[] {
    return this.#pages.get(`${tag}/${page}`) ?? []
  }

  #put(tag: string, listed: IndexedMove): void {
    const page = pageOf(listed.sequence)
    const before = this.#page(tag, page)
    const after = [...before.filter(({ id, sequence }) => id !== listed.id || sequence !== listed.sequence), listed]
    this.#pages.set(`${tag}/${page}`, after.sort(highestFirst))

    const isLoose = after.some(isLooseEnd)
    if (isLoose === before.some(isLooseEnd)) return
    const others = this.#loosePages.get(tag)?.filter((other) => other !== page) ?? []
    this.#loosePages.set(tag, isLoose ? [...others, page].sort((a, b) => b - a) : others)
  }
}
