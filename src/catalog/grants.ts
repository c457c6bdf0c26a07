import type { Logger } from 'pino'
import { keysUnder } from '../content/database.ts'
import type { Ledger } from './ledger.ts'
import type { Claim, Verdict } from './messages.generated.ts'
import { Misconduct } from './misconduct.ts'
import { MAX_NUMBER } from './record.ts'
import { type Shelf } from './shelf.ts'

/** Grants end when their record arrives, so only those of failed publishes pile up. */
const MAX_GRANTS = 10_000
const MAX_TOKEN_LENGTH = 64
const FOLDER = 'grant'

const keyOf = (number: number): string => `${FOLDER}/${number}`

/** A keeper's promises: each number goes to the first who asks for it. */
export class Grants {
  readonly #shelf: Shelf
  readonly #ledger: Ledger
  readonly #log: Logger
  readonly #tokens = new Map<number, string>()

  constructor(deps: { shelf: Shelf; ledger: Ledger; log: Logger }) {
    this.#shelf = deps.shelf
    this.#ledger = deps.ledger
    this.#log = deps.log
    this.#ledger.on('change', (changes) => {
      for (const { added } of changes) if (added.type === 'name') this.#forget(added.number)
    })
  }

  async load(): Promise<void> {
    for await (const [key, token] of this.#shelf.iterator(keysUnder(FOLDER))) {
      this.#tokens.set(Number(key.slice(FOLDER.length + 1)), Buffer.from(token).toString())
    }
  }

  async decide({ number, token }: Claim): Promise<Verdict> {
    if (number > MAX_NUMBER || token.length > MAX_TOKEN_LENGTH) throw new Misconduct('a claim is out of bounds')
    const { state } = this.#ledger
    if (state.withNumber(number).length > 0 || (this.#tokens.get(number) ?? token) !== token) {
      let next = Math.max(number + 1, state.nextNumber)
      while (this.#tokens.has(next)) next++
      return { granted: false, next }
    }
    this.#tokens.set(number, token)
    const [oldest] = this.#tokens.keys()
    if (oldest !== undefined && this.#tokens.size > MAX_GRANTS) this.#forget(oldest)
    // Not synced: it outlives this process, and one keeper that keeps its power is enough to refuse a rival.
    await this.#shelf.put(keyOf(number), Buffer.from(token))
    return { granted: true, next: 0 }
  }

  #forget(number: number): void {
    if (!this.#tokens.delete(number)) return
    this.#shelf.del(keyOf(number)).catch((err: unknown) => this.#log.debug({ err }, 'could not delete a spent grant'))
  }
}
