import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import type { Logger } from 'pino'
import { messageOf } from '../../base/errors.ts'

const DIGITS = 15

/** How far the count has ever got. It is kept outside the database, which may be lost or put back from an older copy. */
export class HighWater {
  readonly #path: string
  readonly #log: Logger
  #mark = 0

  constructor({ log }: { log: Logger }, home: string) {
    this.#path = join(home, 'count')
    this.#log = log
    this.#use((file) => (this.#mark = Number(/^\d{15}$/m.exec(readFileSync(file, 'utf8'))?.[0] ?? 0)))
  }

  get mark(): number {
    return this.#mark
  }

  /** In place, which needs no room on the disk. Not synced: after a power cut, the database has the count. */
  raise(mark: number): void {
    if (mark <= this.#mark) return
    this.#mark = mark
    this.#use((file) => writeSync(file, `${String(mark).padStart(DIGITS, '0')}\n`, 0))
  }

  #use(work: (file: number) => unknown): void {
    let file: number | undefined
    try {
      file = openSync(this.#path, constants.O_RDWR | constants.O_CREAT, 0o600)
      work(file)
    } catch (error) {
      this.#log.warn(`cannot use ${this.#path}: ${messageOf(error)}`)
    } finally {
      if (file !== undefined) closeSync(file)
    }
  }
}
