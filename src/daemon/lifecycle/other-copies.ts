import * as z from 'zod'
import type { Store } from '../../store/store.ts'
import { wireDigest } from '../calls.ts'
import type { Parts } from '../parts.ts'

const COPY = {
  name: 'copy/1',
  question: z.object({ digest: wireDigest }),
  answer: z.object({ complete: z.boolean(), pinned: z.boolean() }),
}
type Copy = z.infer<typeof COPY.answer>

const PUBLISHER_TIMEOUT_MS = 1000

type Deps = Pick<Parts, 'mesh' | 'calls' | 'catalog'>

/** Finds out whether a copy here is the last one. It asks the nodes themselves, since DHT records may be stale. */
export class OtherCopies {
  readonly #deps: Deps
  #store: Store | undefined

  constructor(deps: Deps) {
    this.#deps = deps
    deps.calls.answer(COPY, async ({ digest }) => {
      const complete = (await this.#store?.look(digest)) === 'whole'
      return { complete, pinned: Boolean(this.#store?.holding(digest)?.pins.length) }
    })
  }

  /** Lets other nodes rely on this store's copies. */
  answerFrom(store: Store): void {
    this.#store = store
  }

  pinnedElsewhere(digest: string, signal: AbortSignal): Promise<boolean> {
    return this.#someCopy(digest, ({ pinned }) => pinned, signal)
  }

  /** Of unpinned copies the one with the lowest peer id stays, so that two nodes never each count on the other. */
  allowEviction(digest: string, signal: AbortSignal): Promise<boolean> {
    const outlasts = ({ pinned }: Copy, peerId: string) => pinned || peerId < this.#deps.mesh.id
    return this.#someCopy(digest, outlasts, signal).catch(() => false)
  }

  async #someCopy(digest: string, fits: (copy: Copy, peerId: string) => boolean, signal: AbortSignal) {
    const { mesh, calls, catalog } = this.#deps
    const counts = (peerId: string, copy?: Copy) => peerId !== mesh.id && copy?.complete === true && fits(copy, peerId)

    // The publisher nearly always settles it, which spares the cluster a survey.
    const publisher = catalog.named(digest).find(({ publisher }) => mesh.peer(publisher))?.publisher
    if (publisher) {
      const asked = calls.ask(publisher, COPY, { digest }, { signal, ms: PUBLISHER_TIMEOUT_MS })
      if (counts(publisher, await asked.catch(() => undefined))) return true
    }
    const { answers } = await calls.survey(COPY, { digest }, signal)
    return [...answers].some(([peerId, copy]) => counts(peerId, copy))
  }
}
