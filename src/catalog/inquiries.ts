import { nameOf, type Reference } from '../content/reference.ts'
import type { Calls } from './calls.ts'
import type { Keepers } from './keepers.ts'
import type { Ledger } from './ledger.ts'
import { exactly } from './lookup.ts'
import type { Query } from './messages.generated.ts'
import { PAGE, QUERY } from './methods.ts'
import type { CatalogRecord } from './record.ts'
import type { CatalogState } from './state.ts'

interface Dependencies {
  self: string
  ledger: Ledger
  keepers: Keepers
  calls: Calls
}

interface InquiryOptions {
  /** It stops at the first answer after which this holds. */
  isEnough?: () => boolean
  /** False if this node's own records will do when no other member is left. */
  needsWitness?: boolean
}

/** Asks a name's or a tag's keepers for records that have not arrived here yet, and answers others who ask. */
export class Inquiries {
  readonly #deps: Dependencies

  constructor(deps: Dependencies) {
    this.#deps = deps
    deps.calls.serve(QUERY, (query) => {
      const records = answer(deps.ledger.state, query).slice(0, PAGE)
      return { records: records.map(({ bytes }) => bytes) }
    })
  }

  /** Adds what the keepers know about it. */
  async ask(reference: Reference, signal: AbortSignal, options: InquiryOptions = {}): Promise<void> {
    const { isEnough, needsWitness = true } = options
    const { self, ledger, keepers, calls } = this.#deps
    const { key, query } = inquiryInto(ledger.state, reference)
    const ask = async (keeper: string): Promise<true> => {
      if (keeper === self) return true
      const { records } = await calls.call(keeper, QUERY, query)
      await ledger.add(await calls.policed(keeper, () => ledger.check(records)), { from: keeper })
      return true
    }
    await keepers.poll({ key, ask, decides: isEnough, needsWitness }, signal)

    const head = reference.type === 'tag' ? ledger.state.tags.head(reference.tag) : undefined
    if (head && !ledger.state.standing(head)) await this.ask(exactly(head), signal, { needsWitness })
  }
}

function inquiryInto(state: CatalogState, reference: Reference): { key: string; query: Partial<Query> } {
  switch (reference.type) {
    case 'name':
      return { key: nameOf(reference.number), query: { number: reference.number } }
    case 'digest':
      // A digest has no keepers. A name too new to be known here most likely has the next number.
      return { key: nameOf(state.nextNumber), query: { digest: reference.digest } }
    case 'tag': {
      const head = state.tags.head(reference.tag)
      return { key: reference.tag, query: { tag: reference.tag, head: head?.id, sequence: head?.sequence } }
    }
  }
}

/** The records that matter most come first. */
function answer(state: CatalogState, { number, digest, tag, head, sequence }: Query): CatalogRecord[] {
  if (number !== undefined) return state.withNumber(number).flatMap((found) => [found, ...state.tags.headsAt(found)])
  if (digest !== undefined) return state.withDigest(digest)
  if (tag === undefined) return []
  const moves = new Map(state.tags.contenders(tag).map((move) => [move.id, move]))
  for (const move of state.tags.bySequence(tag)) {
    if (move.sequence < sequence || moves.size >= PAGE) break
    moves.set(move.id, move)
  }
  const records: CatalogRecord[] = []
  for (const move of moves.values()) {
    const standing = state.standing(move)
    if (move.id !== head) records.push(move)
    if (standing && (move.id !== head || standing.type === 'destruction')) records.push(standing)
  }
  return records
}
