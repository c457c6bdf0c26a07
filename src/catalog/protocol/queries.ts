import { nameOf, type Reference } from '../../content/reference.ts'
import type { CatalogRecord } from '../record.ts'
import type { Ledger } from '../rules/ledger.ts'
import { exactly } from '../rules/lookup.ts'
import type { CatalogState } from '../rules/state.ts'
import type { Keepers } from './keepers.ts'
import type { Query } from './messages.generated.ts'
import { PAGE, QUERY } from './methods.ts'
import type { Requests } from './requests.ts'

interface Dependencies {
  self: string
  ledger: Ledger
  keepers: Keepers
  requests: Requests
}

interface QueryOptions {
  /** It stops at the first answer after which this holds. */
  isEnough?: () => boolean
  /** False if this node's own records will do when no other member is left. */
  needsWitness?: boolean
}

/** Asks a name's or a tag's keepers for records that have not arrived here yet, and answers others who ask. */
export class Queries {
  readonly #deps: Dependencies

  constructor(deps: Dependencies) {
    this.#deps = deps
    deps.requests.serve(QUERY, (query) => {
      const records = answer(deps.ledger.state, query).slice(0, PAGE)
      return { records: records.map(({ bytes }) => bytes) }
    })
  }

  /** Adds what the keepers know about it. */
  async ask(reference: Reference, signal: AbortSignal, options: QueryOptions = {}): Promise<void> {
    const { isEnough, needsWitness = true } = options
    const { self, ledger, keepers, requests } = this.#deps
    const { key, query } = queryFor(ledger.state, reference)
    const ask = async (keeper: string): Promise<true> => {
      if (keeper === self) return true
      const { records } = await requests.call(keeper, QUERY, query)
      await ledger.add(await requests.policed(keeper, () => ledger.check(records)), { from: keeper })
      return true
    }
    await keepers.poll({ key, ask, decides: isEnough, needsWitness }, signal)

    const head = reference.type === 'tag' ? ledger.state.tags.head(reference.tag) : undefined
    if (head && !ledger.state.standing(head)) await this.ask(exactly(head), signal, { needsWitness })
  }
}

function queryFor(state: CatalogState, reference: Reference): { key: string; query: Partial<Query> } {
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
