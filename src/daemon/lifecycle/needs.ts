import * as z from 'zod'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { refOf } from '../../content/reference.ts'
import { wireText } from '../calls.ts'
import type { Following } from '../fleet/following.ts'
import type { Parts } from '../parts.ts'

const NEEDS = {
  name: 'needs/1',
  question: z.object({ refs: z.array(wireText), expiries: z.array(z.base64()), awayWithinMs: z.number() }),
  answer: z.object({ needed: z.array(wireText), absent: z.array(z.object({ id: wireText, awayMs: z.number() })) }),
}

/** Longer than a survey goes on calling a lost member silent, so that its real absence is known. */
const LATELY_MS = 10 * 60_000

type Deps = Pick<Parts, 'log' | 'shutdown' | 'mesh' | 'calls' | 'catalog' | 'store'> & { following: Following }

export interface Canvass {
  /** Those that some node needs, as `name@digest`. */
  needed: Set<string>
  /** How long ago anyone last saw a member that did not answer. Infinite if all did. */
  unheardForMs: number
}

/** Which broadcasts a timer must leave: what a tag points at, and what a follower fetches, serves or served last. */
export class Needs {
  readonly #deps: Deps

  constructor(deps: Deps) {
    this.#deps = deps
    const { calls, catalog } = deps
    calls.answer(NEEDS, (question) => this.#answer(question))
    catalog.expiries.protect((broadcast) => this.has(broadcast))
    for (const event of ['expired', 'tagged', 'ready'] as const) catalog.on(event, () => this.#reprieve())
  }

  /** Whether this node needs it. */
  has(broadcast: BroadcastRecord): boolean {
    const { catalog, store, following } = this.#deps
    if (catalog.tagsOf(broadcast).length > 0 || following.isFetching(broadcast)) return true
    const pins = store.holding(broadcast.digest)?.pins ?? []
    // A pin is on the bytes, which may have other names too.
    return pins.some((pin) => pin.startsWith('follow:') && catalog.servedAs(pin.slice('follow:'.length), broadcast))
  }

  /** Asks every node. Each takes in the expiries before it answers, so it cannot say no and then tag one of those. */
  async canvass(broadcasts: BroadcastRecord[], awayWithinMs: number): Promise<Canvass> {
    const { calls, catalog, shutdown } = this.#deps
    const signed = broadcasts.flatMap((broadcast) => catalog.expiries.of(broadcast)?.bytes ?? [])
    const expiries = signed.map((bytes) => Buffer.from(bytes).toString('base64'))
    const question = { refs: broadcasts.map(refOf), expiries, awayWithinMs: awayWithinMs + LATELY_MS }
    const { answers, silent } = await calls.survey(NEEDS, question, shutdown.signal)

    const absent = [...answers.values()].flatMap((answer) => answer.absent).filter(({ id }) => !answers.has(id))
    const isUnexplained = silent.some((id) => !absent.some((member) => member.id === id))
    return {
      needed: new Set([...answers.values()].flatMap(({ needed }) => needed)),
      unheardForMs: absent.reduce((least, { awayMs }) => Math.min(least, awayMs), isUnexplained ? 0 : Infinity),
    }
  }

  async #answer({ refs, expiries, awayWithinMs }: z.infer<typeof NEEDS.question>) {
    const { catalog, mesh, log } = this.#deps
    // As the question is passed on, or a member that returns meanwhile would be neither asked nor missed.
    const absent = mesh.absent().filter(({ awayMs }) => awayMs < awayWithinMs)
    // They count though a full disk cannot save them, and that disk needs the ttl to end.
    await catalog
      .restore(expiries.map((text) => Buffer.from(text, 'base64')))
      .catch((err: unknown) => log.debug({ err }, 'could not save expiries'))
    const needed = refs.filter((ref) => {
      const broadcast = catalog.expiries.find(ref)
      return broadcast && this.has(broadcast)
    })
    return { needed, absent }
  }

  /** Brings back the names that expired while this node could not say that it needs them. */
  #reprieve(): void {
    const { catalog, shutdown } = this.#deps
    if (!catalog.ready) return
    for (const broadcast of catalog.expiries.hidden()) {
      if (this.has(broadcast)) shutdown.background('keep a followed version', catalog.expiries.reprieve(broadcast))
    }
  }
}
