import type { Ruling, Target } from '../record.ts'
import type { Archive } from '../storage/archive.ts'
import type { Table } from '../storage/tables.ts'

const keyOf = ({ number, digest }: Target): string => `${number}@${digest}`

function outranks(a: Ruling, b: Ruling): boolean {
  if (a.sequence !== b.sequence) return a.sequence > b.sequence
  return a.type === b.type ? a.id < b.id : a.type === 'reprieve'
}

/** The last expiry or reprieve of each broadcast that is not destroyed. Earlier ones are obsolete. */
export class Rulings {
  readonly #archive: Archive
  readonly #liveIds: Table<true>
  readonly #last = new Map<string, Ruling>()

  constructor({ archive, liveIds }: { archive: Archive; liveIds: Table<true> }) {
    this.#archive = archive
    this.#liveIds = liveIds
  }

  all(): Ruling[] {
    return [...this.#last.values()]
  }

  of(target: Target): Ruling | undefined {
    return this.#last.size === 0 ? undefined : this.#last.get(keyOf(target))
  }

  /** Says whether it is now the last. */
  add(ruling: Ruling): boolean {
    const last = this.of(ruling)
    if (last && outranks(last, ruling)) return false
    this.clear(ruling)
    this.#liveIds.set(ruling.id, true)
    this.remember(ruling)
    return true
  }

  remember(ruling: Ruling): void {
    this.#last.set(keyOf(ruling), ruling)
  }

  clear(target: Target): void {
    const last = this.of(target)
    if (!last) return
    this.#archive.delete(last.id)
    this.#liveIds.delete(last.id)
    this.#last.delete(keyOf(target))
  }
}
