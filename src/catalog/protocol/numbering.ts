import { randomInt, randomUUID } from 'node:crypto'
import type { Logger } from 'pino'
import { BcastdError } from '../../base/errors.ts'
import { nameOf } from '../../content/reference.ts'
import { FAR_NUMBERS, STRETCH } from '../count.ts'
import { Misconduct } from '../misconduct.ts'
import type { FarPlace } from '../order.ts'
import type { CatalogState } from '../rules/state.ts'
import type { Grants } from './grants.ts'
import type { Keepers } from './keepers.ts'
import type { Claim, Verdict } from './messages.generated.ts'
import { CLAIM } from './methods.ts'
import type { Requests } from './requests.ts'

/** After this many refusals a publisher is in a crowd, and skips ahead at random to get out of it. */
const CROWDED_AFTER = 8
/** By now it picks among thousands of numbers, so no crowd explains its refusals. */
const MAX_REFUSALS = 100

export interface Taken {
  number: number
  /** Of a number that was granted: by whom. */
  keepers?: string[]
  /** Of a far one. */
  place?: FarPlace
}

interface Dependencies {
  self: string
  state: CatalogState
  grants: Grants
  keepers: Keepers
  requests: Requests
  log: Logger
}

/**
 * Finds numbers that no other publisher has. The next of the count needs all of its keepers. Where one is missing, the
 * other side of a partition may be giving out that very number, so a far one is picked at random.
 */
export class Numbering {
  readonly #deps: Dependencies
  /** Keeps this node's own publishes from competing. */
  readonly #claiming = new Set<number>()

  constructor(deps: Dependencies) {
    this.#deps = deps
    deps.requests.serve(CLAIM, (claim) => this.#decide(claim))
  }

  /** A number that is now this node's. */
  async take(signal: AbortSignal): Promise<Taken> {
    const { grants } = this.#deps
    const token = randomUUID()
    let next = 0
    for (let refusals = 0; ; refusals++) {
      const skip = refusals > CROWDED_AFTER ? randomInt(refusals ** 2) : 0
      let number = Math.max(next, grants.next) + skip
      while (this.#claiming.has(number)) number++
      this.#claiming.add(number)
      const verdicts = await this.#claim({ number, token }, signal).finally(() => this.#claiming.delete(number))
      if (!verdicts) return this.#far()
      const refused = [...verdicts].find(([, { granted }]) => !granted)
      if (!refused) return { number, keepers: [...verdicts.keys()] }
      const [keeper, refusal] = refused
      if (refusals === MAX_REFUSALS) {
        throw new BcastdError('failed', `${keeper} refuses to grant a number: restart or stop that node, and try again`)
      }
      if (refusals > 0 && refusals % CROWDED_AFTER === 0) await this.#test(keeper, token, signal)
      // A faulty keeper's advice could lead to the last number there is.
      const isPlausible = refusal.next > number && refusal.next < grants.next + STRETCH
      next = isPlausible ? refusal.next : number + 1
    }
  }

  #far(): Taken {
    const { state, grants, keepers, log } = this.#deps
    log.info(
      { missing: keepers.among(nameOf(grants.next), keepers.missing) },
      'a keeper is missing: taking a far number',
    )
    const place = { before: grants.next, rank: Math.max(Date.now(), state.lastRank + 1) }
    return { number: randomInt(...FAR_NUMBERS), place }
  }

  /**
   * Tells a keeper that is besieged from one that is faulty, by claiming a number that nobody else can have asked for.
   * Going by refusals alone, a crowd of publishers would pass over the very keepers that keep them apart.
   */
  async #test(keeper: string, token: string, signal: AbortSignal): Promise<void> {
    const { requests, keepers } = this.#deps
    const test = requests.policed(keeper, async () => {
      const verdict = await this.#ask(keeper, { number: randomInt(...FAR_NUMBERS), token })
      if (!verdict.granted) throw new Misconduct('it refuses to grant any number')
      return verdict
    })
    await keepers.hear(keeper, test, signal)
  }

  /**
   * A majority would not do: two publishers who see different keepers could each have one. So a single refusal
   * counts, and rivals need share only one keeper. Asking the nearest first keeps them from both losing.
   * Gives nothing if a keeper is missing.
   */
  async #claim(claim: Claim, signal: AbortSignal): Promise<Map<string, Verdict> | undefined> {
    const { self } = this.#deps
    const key = nameOf(claim.number)
    const keepers = await this.#deps.keepers.find(key, signal)
    if (this.#deps.keepers.areStandIns(key, keepers)) return undefined
    const [nearest = self] = keepers
    const first = await this.#deps.keepers.hear(nearest, this.#ask(nearest, claim), signal)
    if (first?.granted === false) return new Map([[nearest, first]])
    const verdicts = await this.#deps.keepers.poll(
      {
        key,
        keepers: first && keepers,
        ask: (keeper) => (first && keeper === nearest ? Promise.resolve(first) : this.#ask(keeper, claim)),
        decides: ({ granted }) => !granted,
      },
      signal,
    )
    if ([...verdicts.values()].some(({ granted }) => !granted)) return verdicts
    // In a large cluster, or to a newcomer, only the keepers know whom they stand in for.
    const reported = [...verdicts.values()].flatMap(({ missing }) => missing)
    return this.#deps.keepers.areStandIns(key, [...verdicts.keys()], reported) ? undefined : verdicts
  }

  async #decide(claim: Claim): Promise<Verdict> {
    const { grants, keepers } = this.#deps
    return { ...(await grants.decide(claim)), missing: keepers.among(nameOf(claim.number), keepers.missing) }
  }

  #ask(keeper: string, claim: Claim): Promise<Verdict> {
    const { self, requests } = this.#deps
    return keeper === self ? this.#decide(claim) : requests.call(keeper, CLAIM, claim)
  }
}
