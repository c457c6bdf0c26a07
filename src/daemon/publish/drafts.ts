import type { DraftRequest } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import { untilAborted } from '../../base/waiting.ts'
import type { Facts } from '../../content/facts.ts'
import type { Draft } from '../../store/draft.ts'
import type { Intake } from '../../store/intake.ts'

/** Folders in the store that clients fill themselves, so that the daemon never reads a path on a user's behalf. */
export class Drafts {
  readonly #intake: Intake
  readonly #open = new Map<string, Draft>()

  constructor(intake: Intake) {
    this.#intake = intake
  }

  /** Keeps a draft until the signal aborts, and then discards it unless it was adopted. */
  async lend({ size, footprint }: DraftRequest, signal: AbortSignal, onOpen: (draft: Draft) => void): Promise<void> {
    const draft = await this.#intake.openDraft(size, { footprint })
    this.#open.set(draft.id, draft)
    try {
      onOpen(draft)
      await untilAborted(signal)
    } finally {
      this.#open.delete(draft.id)
      await draft.discard()
    }
  }

  adopt(id: string): Promise<Facts> {
    const draft = this.#open.get(id)
    if (!draft || draft.adoption) {
      throw new BcastdError(
        'unknown',
        'no such draft is open: keep the response that announced it open until published',
      )
    }
    return this.#intake.adopt(draft)
  }
}
