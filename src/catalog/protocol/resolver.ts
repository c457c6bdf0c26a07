import { once } from 'node:events'
import type { Logger } from 'pino'
import { BcastdError } from '../../base/errors.ts'
import { Scope } from '../../base/scope.ts'
import { waitAtMost } from '../../base/waiting.ts'
import type { Reference } from '../../content/reference.ts'
import type { BroadcastRecord } from '../record.ts'
import type { Ledger } from '../rules/ledger.ts'
import { lookUp } from '../rules/lookup.ts'
import type { Keepers } from './keepers.ts'
import type { Queries } from './queries.ts'

/** Leaves a command time to start and to print within 5 s. */
const ANSWER_WITHIN_MS = 4400
const SETTLE_MS = 2000
const ASK_AGAIN_MS = 2000

interface Dependencies {
  ledger: Ledger
  queries: Queries
  keepers: Keepers
  log: Logger
  /** Resolves once a node that has just started has had its chance to find the others. */
  settled: Promise<void>
}

type Outcome = BroadcastRecord | BcastdError

const mayYetAppear = (outcome: Outcome): boolean =>
  outcome instanceof BcastdError && (outcome.code === 'unknown' || outcome.code === 'unreachable')

/** Turns references into broadcasts: from the records at hand where they suffice, or else after asking the keepers. */
export class Resolver {
  readonly #deps: Dependencies

  constructor(deps: Dependencies) {
    this.#deps = deps
  }

  async resolve(reference: Reference, waitMs: number, signal: AbortSignal): Promise<BroadcastRecord> {
    const end = performance.now() + waitMs
    for (;;) {
      const outcome = await this.#attempt(reference, signal)
      if (!(outcome instanceof BcastdError)) return outcome
      if (!mayYetAppear(outcome) || performance.now() >= end) throw outcome
      await this.#appearance(reference, Math.min(end, performance.now() + ASK_AGAIN_MS), signal)
    }
  }

  /** Asks the keepers, and says whether they answered in time. */
  async refresh(reference: Reference, signal: AbortSignal): Promise<boolean> {
    const { queries, settled, log } = this.#deps
    const isFound = (): boolean => !(this.#lookUp(reference) instanceof BcastdError)
    using deadline = new Scope([signal], ANSWER_WITHIN_MS)
    try {
      await waitAtMost(SETTLE_MS, deadline.signal, settled)
      await queries.ask(reference, deadline.signal, { isEnough: reference.type === 'tag' ? undefined : isFound })
      return true
    } catch (err) {
      signal.throwIfAborted()
      log.debug({ err, reference }, 'the keepers did not answer')
      return false
    }
  }

  async #attempt(reference: Reference, signal: AbortSignal): Promise<Outcome> {
    const known = this.#lookUp(reference)
    if (reference.type === 'name' && !mayYetAppear(known)) return known
    // A digest whose names are all destroyed may have been published again.
    if (reference.type === 'digest' && !(known instanceof BcastdError)) return known

    const answered = await this.refresh(reference, signal)
    const outcome = this.#lookUp(reference)
    if (answered) return outcome
    if (mayYetAppear(outcome)) return this.#deps.keepers.unreachable()
    if (reference.type === 'tag') this.#deps.log.warn({ tag: reference.tag }, 'cut off: using the last known move')
    return outcome
  }

  /** Waits until the records at hand say something about it, or until `end`. */
  async #appearance(reference: Reference, end: number, signal: AbortSignal): Promise<void> {
    using deadline = new Scope([signal], Math.max(0, end - performance.now()))
    try {
      while (mayYetAppear(this.#lookUp(reference))) await once(this.#deps.ledger, 'change', { signal: deadline.signal })
    } catch {
      signal.throwIfAborted()
    }
  }

  #lookUp(reference: Reference): Outcome {
    return lookUp(this.#deps.ledger.state, reference)
  }
}
