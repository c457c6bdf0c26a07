import { parseReference } from '../../content/reference.ts'
import type { BroadcastRecord, Ruling, Target } from '../record.ts'
import type { Ledger } from '../rules/ledger.ts'
import type { CatalogState } from '../rules/state.ts'
import type { Author } from './author.ts'

/**
 * The records that a timer makes. An expiry only hides a name, and keeps new tags off it: the bytes stay, and a tag or
 * a reprieve brings the name back. None of these waits for keepers, since a timer asks every member itself.
 */
export class Expiries {
  readonly #ledger: Ledger
  readonly #state: CatalogState
  readonly #author: Author

  constructor({ ledger, author }: { ledger: Ledger; author: Author }) {
    this.#ledger = ledger
    this.#state = ledger.state
    this.#author = author
  }

  /** The broadcast of a `name@digest` that is not destroyed, though it may be hidden. */
  find(ref: string): BroadcastRecord | undefined {
    const reference = parseReference(ref)
    if (reference.type !== 'name') return undefined
    return this.#state.live({ number: reference.number, digest: reference.digestPrefix ?? '' })
  }

  /** The expiry that hides it, if one does. */
  of(target: Target): Ruling | undefined {
    return this.#state.expiryOf(target)
  }

  hidden(): BroadcastRecord[] {
    return this.#state.rulings.all().flatMap((ruling) => (this.of(ruling) && this.#state.live(ruling)) ?? [])
  }

  expire(target: Target): Promise<void> {
    return this.#rule('expiry', target)
  }

  reprieve(target: Target): Promise<void> {
    return this.#rule('reprieve', target)
  }

  destroy({ number, digest }: Target): Promise<void> {
    return this.#author.announce({ type: 'destruction', number, digest, timed: true })
  }

  /** Puts off a timer's destruction for as long as this node needs the broadcast. The timer had given up on it. */
  protect(isNeeded: (broadcast: BroadcastRecord) => boolean): void {
    this.#ledger.putsOff = (record) => {
      const doomed = record.type === 'destruction' && record.timed ? this.#state.live(record) : undefined
      return doomed !== undefined && isNeeded(doomed)
    }
  }

  #rule(type: Ruling['type'], { number, digest }: Target): Promise<void> {
    const last = this.#state.rulings.of({ number, digest })?.sequence ?? 0
    return this.#author.announce({ type, number, digest, sequence: type === 'expiry' ? last + 1 : last })
  }
}
