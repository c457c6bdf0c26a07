import type { Destruction } from '../record.ts'
import type { Archive } from '../storage/archive.ts'
import { INDEXES } from '../storage/sublevel.ts'
import { exclude, include, type Table, type Tables } from '../storage/tables.ts'

/** Finds destructions, none of which is kept in memory. */
export class Tombstones {
  readonly #archive: Archive
  readonly #idsByNumber: Table<string[]>
  readonly #lastNumbers: Table<number>

  constructor({ tables, archive }: { tables: Tables; archive: Archive }) {
    this.#archive = archive
    this.#idsByNumber = tables.open(`${INDEXES}/tombstones`)
    this.#lastNumbers = tables.open(`${INDEXES}/digest`)
  }

  add({ id, number, digest }: Destruction): void {
    include(this.#idsByNumber, `${number}`, id)
    if (number > (this.#lastNumbers.get(digest) ?? -1)) this.#lastNumbers.set(digest, number)
  }

  /** Only for one that another of the same broadcast replaces. */
  delete({ id, number }: Destruction): void {
    exclude(this.#idsByNumber, `${number}`, id)
  }

  withNumber(number: number): Destruction[] {
    const ids = this.#idsByNumber.get(`${number}`) ?? []
    return ids.map((id) => this.#archive.get(id)).filter((record) => record?.type === 'destruction')
  }

  /** That of the digest's newest destroyed name. */
  lastOf(digest: string): Destruction | undefined {
    const number = this.#lastNumbers.get(digest)
    return number === undefined ? undefined : this.withNumber(number).find((found) => found.digest === digest)
  }
}
