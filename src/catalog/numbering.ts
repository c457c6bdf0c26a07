import { randomInt, randomUUID } from 'node:crypto'
import { nameOf } from '../content/reference.ts'
import type { Calls } from './calls.ts'
import { STRETCH } from './count.ts'
import type { Grants } from './grants.ts'
import type { Keepers } from './keepers.ts'
import type { Claim, Verdict } from './messages.generated.ts'
import { CLAIM } from './methods.ts'
import type { CatalogState } from './state.ts'

/** After this many refusals a publisher is in a crowd, and skips ahead at random to get out of it. */
const CROWDED_AFTER = 8

interface Dependencies {
  self: string
  state: CatalogState
  grants: Grants
  keepers: Keepers
  calls: Calls
}

/** Finds numbers that no other publisher has. */
export class Numbering {
  readonly #deps: Dependencies
  /** Keeps this node's own publishes from competing. */
  readonly #claiming = new Set<number>()

  constructor(deps: Dependencies) {
    this.#deps = deps
    deps.calls.serve(CLAIM, (claim) => deps.grants.decide(claim))
  }

  /** A number that is now this node's, and the keepers that said so. */
  async take(signal: AbortSignal): Promise<{ number: number; keepers: string[] }> {
    const token = randomUUID()
    let next = 0
    for (let refusals = 0; ; refusals++) {
      const skip = refusals > CROWDED_AFTER ? randomInt(refusals ** 2) : 0
      let number = Math.max(next, this.#deps.state.nextNumber) + skip
      while (this.#claiming.has(number)) number++
      this.#claiming.add(number)
      const verdicts = await this.#claim({ number, token }, signal).finally(() => this.#claiming.delete(number))
      const refusal = [...verdicts.values()].find(({ granted }) => !granted)
      if (!refusal) return { number, keepers: [...verdicts.keys()] }
      // A faulty keeper's advice could lead to the last number there is.
      const isPlausible = refusal.next > number && refusal.next < this.#deps.state.nextNumber + STRETCH
      next = isPlausible ? refusal.next : number + 1
    }
  }

  /**
   * A majority would not do: two publishers who see different keepers could each have one. So a single refusal
   * counts, and rivals need share only one keeper. Asking the nearest first keeps them from both losing.
   */
  async #claim(claim: Claim, signal: AbortSignal): Promise<Map<string, Verdict>> {
    const { self, grants, calls } = this.#deps
    const ask = (keeper: string): Promise<Verdict> =>
      keeper === self ? grants.decide(claim) : calls.call(keeper, CLAIM, claim)

    const key = nameOf(claim.number)
    const keepers = await this.#deps.keepers.find(key, signal)
    const [nearest = self] = keepers
    const first = await this.#deps.keepers.hear(nearest, ask(nearest), signal)
    if (first?.granted === false) return new Map([[nearest, first]])
    return this.#deps.keepers.poll(
      {
        key,
        keepers: first && keepers,
        ask: (keeper) => (first && keeper === nearest ? Promise.resolve(first) : ask(keeper)),
        decides: ({ granted }) => !granted,
      },
      signal,
    )
  }
}
