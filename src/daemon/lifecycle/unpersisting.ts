import * as z from 'zod'
import { BcastdError } from '../../base/errors.ts'
import { pause } from '../../base/waiting.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { isPathPin } from '../../store/copy.ts'
import { wireDigest } from '../calls.ts'
import type { Parts } from '../parts.ts'

const UNPERSIST = {
  name: 'unpersist/1',
  question: z.object({ digest: wireDigest }),
  answer: z.object({ dropped: z.boolean() }),
}

/** A reader that has just finished may not have closed its connection yet. */
const READER_GRACE_MS = 500
const READER_POLL_MS = 20

type Deps = Pick<Parts, 'log' | 'shutdown' | 'calls' | 'otherCopies' | 'store'>

/** Drops copies that can be fetched again. */
export class Unpersisting {
  readonly #deps: Deps

  constructor(deps: Deps) {
    this.#deps = deps
    deps.calls.answer(UNPERSIST, async ({ digest }) => ({ dropped: await this.#drop(digest) }))
  }

  /** Returns how many nodes dropped a copy. */
  async unpersist(
    { name, digest }: BroadcastRecord,
    { everywhere, force, signal }: { everywhere?: boolean; force?: boolean; signal: AbortSignal },
  ): Promise<number> {
    const { store, calls, otherCopies } = this.#deps
    const holding = store.holding(digest)
    if (!holding && !everywhere) return 0
    const pins = holding?.pins ?? []
    const pathPins = pins.filter(isPathPin)
    const stays = pins.length > pathPins.length
    if (!stays && !everywhere && !(await this.#becomesIdle(digest))) {
      throw new BcastdError('refused', `${name} is being read on this node: unpersist it once that has ended`)
    }

    // The pins go first, or two nodes that do this at once could each count on the other's.
    for (const pin of pathPins) await store.unpin(digest, pin)
    try {
      const safe = force || (stays && (!everywhere || (await this.#isWhole(digest, signal))))
      if (!safe && !(await otherCopies.pinnedElsewhere(digest, signal))) {
        const advice = 'bring back its publisher or a replica, or use --force'
        throw new BcastdError(
          'refused',
          `no pinned copy of ${name} answers, so this could drop the last one: ${advice}`,
        )
      }
    } catch (error) {
      for (const pin of pathPins) await store.pin(digest, pin)
      throw error
    }

    if (stays) await store.dropViews(digest)
    if (!everywhere) return Number(await this.#drop(digest))
    const { answers } = await calls.survey(UNPERSIST, { digest }, signal)
    return [...answers.values()].filter(({ dropped }) => dropped).length
  }

  async #isWhole(digest: string, signal: AbortSignal): Promise<boolean> {
    for (;;) {
      const sight = await this.#deps.store.look(digest)
      if (sight !== 'unsure') return sight === 'whole'
      signal.throwIfAborted()
    }
  }

  async #drop(digest: string): Promise<boolean> {
    const { store, log } = this.#deps
    const isUnpinned = () => store.holding(digest)?.pins.length === 0
    if (!isUnpinned() || !(await this.#becomesIdle(digest)) || !isUnpinned()) return false
    await store.remove(digest)
    log.info({ digest }, 'unpersisted')
    return true
  }

  async #becomesIdle(digest: string): Promise<boolean> {
    const { store, shutdown } = this.#deps
    for (let waited = 0; store.inUse(digest) && waited < READER_GRACE_MS; waited += READER_POLL_MS) {
      await pause(READER_POLL_MS, shutdown.signal)
    }
    return !store.inUse(digest)
  }
}
