import { randomInt } from 'node:crypto'
import type { Logger } from 'pino'
import { keysUnder } from '../../base/database.ts'
import { STRETCH } from '../count.ts'
import { Misconduct } from '../misconduct.ts'
import { MAX_NUMBER } from '../record.ts'
import type { Ledger } from '../rules/ledger.ts'
import type { HighWater } from '../storage/high-water.ts'
import { type Sublevel } from '../storage/sublevel.ts'
import type { Claim, Verdict } from './messages.generated.ts'

/** Grants end when their record arrives, so only those of failed publishes pile up. */
const MAX_GRANTS = 10_000
const MAX_TOKEN_LENGTH = 64
const FOLDER = 'grant'

const keyOf = (number: number): string => `${FOLDER}/${number}`

/** A keeper's promises: each number goes to the first who asks for it. */
export class Grants {
  readonly #sublevel: Sublevel
  readonly #ledger: Ledger
  readonly #log: Logger
  readonly #highWater: HighWater
  readonly #tokens = new Map<number, string>()
  /** Lower numbers may have been given out before this start, though no record here says so. */
  #floor = 0

  constructor(deps: { sublevel: Sublevel; ledger: Ledger; highWater: HighWater; log: Logger }) {
    this.#sublevel = deps.sublevel
    this.#ledger = deps.ledger
    this.#log = deps.log
    this.#highWater = deps.highWater
    this.#ledger.on('change', (changes) => {
      for (const { added } of changes) if (added.type === 'name') this.#forget(added.number)
      this.#highWater.raise(this.#ledger.state.nextNumber)
    })
  }

  /** Call it once the ledger is loaded. */
  async load(): Promise<void> {
    const { nextNumber } = this.#ledger.state
    if (this.#highWater.mark > nextNumber) this.#floor = this.#highWater.mark
    this.#highWater.raise(nextNumber)
    for await (const [key, token] of this.#sublevel.iterator(keysUnder(FOLDER))) {
      this.#tokens.set(Number(key.slice(FOLDER.length + 1)), Buffer.from(token).toString())
    }
  }

  /** The lowest number that is worth claiming. */
  get next(): number {
    return Math.max(this.#floor, this.#ledger.state.nextNumber)
  }

  /** Skips the numbers that lost records may have had. By a random distance, since the same loss can happen twice. */
  skipLost(): void {
    // The mark was ahead of the records, so it has outlived them.
    if (this.#floor > 0) return
    this.#floor = this.next + randomInt(STRETCH / 4, STRETCH / 2)
    this.#highWater.raise(this.#floor)
  }

  async decide({ number, token }: Claim): Promise<Omit<Verdict, 'missing'>> {
    if (number > MAX_NUMBER || token.length > MAX_TOKEN_LENGTH) throw new Misconduct('a claim is out of bounds')
    const isSpent = number < this.#floor || this.#ledger.state.withNumber(number).length > 0
    if (isSpent || (this.#tokens.get(number) ?? token) !== token) {
      let next = Math.max(number + 1, this.next)
      while (this.#tokens.has(next)) next++
      return { granted: false, next }
    }
    this.#tokens.set(number, token)
    const [oldest] = this.#tokens.keys()
    if (oldest !== undefined && this.#tokens.size > MAX_GRANTS) this.#forget(oldest)
    // Not synced: it outlives this process, and one keeper that keeps its power is enough to refuse a rival.
    await this.#sublevel.put(keyOf(number), Buffer.from(token))
    return { granted: true, next: 0 }
  }

  #forget(number: number): void {
    if (!this.#tokens.delete(number)) return
    this.#sublevel
      .del(keyOf(number))
      .catch((err: unknown) => this.#log.debug({ err }, 'could not delete a spent grant'))
  }
}
