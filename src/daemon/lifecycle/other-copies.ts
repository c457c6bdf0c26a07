import * as z from 'zod'
import { pause } from '../../base/waiting.ts'
import type { Store } from '../../store/store.ts'
import { wireDigest } from '../calls.ts'
import type { Parts } from '../parts.ts'

const COPY = {
  name: 'copy/1',
  question: z.object({ digest: wireDigest }),
  answer: z.object({ complete: z.boolean(), pinned: z.boolean(), checking: z.boolean().default(false) }),
}
type Copy = z.infer<typeof COPY.answer>
type Fits = (copy: Copy, peerId: string) => boolean

const PUBLISHER_TIMEOUT_MS = 1000
/** A node that is checking holds its answer back for a while, so there is little to add. */
const ASK_AGAIN_MS = 20

type Deps = Pick<Parts, 'mesh' | 'calls' | 'catalog'>

/** Finds out whether a copy here is the last one. It asks the nodes themselves, since DHT records may be stale. */
export class OtherCopies {
  readonly #deps: Deps
  #store: Store | undefined

  constructor(deps: Deps) {
    this.#deps = deps
    deps.calls.answer(COPY, async ({ digest }) => {
      const sight = await this.#store?.look(digest)
      const pinned = Boolean(this.#store?.holding(digest)?.pins.length)
      return { complete: sight === 'whole', pinned, checking: sight === 'unsure' }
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

  /** Asks for as long as a node whose copy would fit is still checking it. */
  async #someCopy(digest: string, fits: Fits, signal: AbortSignal): Promise<boolean> {
    for (;;) {
      const copies = await this.#candidates(digest, fits, signal)
      if (copies.length === 0) return false
      if (copies.some(({ complete }) => complete)) return true
      await pause(ASK_AGAIN_MS, signal)
    }
  }

  /** Copies that fit, and that are whole or may prove to be. */
  async #candidates(digest: string, fits: Fits, signal: AbortSignal): Promise<Copy[]> {
    const { mesh, calls, catalog } = this.#deps
    const counts = (peerId: string, copy: Copy) =>
      peerId !== mesh.id && (copy.complete || copy.checking) && fits(copy, peerId)

    // The publisher nearly always settles it, which spares the cluster a survey.
    const publisher = catalog.named(digest).find(({ publisher }) => mesh.peer(publisher))?.publisher
    if (publisher) {
      const copy = await calls.ask(publisher, COPY, { digest }, { signal, ms: PUBLISHER_TIMEOUT_MS }).catch(() => {})
      if (copy?.complete && counts(publisher, copy)) return [copy]
    }
    const { answers } = await calls.survey(COPY, { digest }, signal)
    return [...answers].flatMap(([peerId, copy]) => (counts(peerId, copy) ? copy : []))
  }
}
