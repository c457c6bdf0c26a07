// The catalog says which base a version has, and the nodes themselves say where its patch is. All who want it ask the
// same broker: the publisher, or else the member nearest to the digest. If the broker can neither offer the patch nor make
// it, it picks one node that can. So a patch is made once, and one survey serves the whole cluster.
import { LRUCache } from 'lru-cache'
import * as z from 'zod'
import { BcastdError } from '../../base/errors.ts'
import { waitAtMost, withDeadline } from '../../base/waiting.ts'
import { fromHex } from '../../content/hash.ts'
import { MAX_MANIFEST_SIZE } from '../../content/limits.ts'
import { nameOfStep, type Step } from '../../store/patches.ts'
import type { Finding, Limits, Offer } from '../../transfer/patching/attempt.ts'
import type { Leg } from '../../transfer/patching/route.ts'
import { wireDigest, wireText } from '../calls.ts'
import type { Parts } from '../parts.ts'
import type { PatchMaker } from './maker.ts'

const wireStep = z.object({ base: wireDigest, target: wireDigest })
const wireOffer = z.object({
  digest: wireDigest,
  manifestSize: z.int().positive().max(MAX_MANIFEST_SIZE),
  size: z.int().positive(),
  holder: wireText,
})
const PATCH = {
  name: 'patch/1',
  question: wireStep.extend({ maxSize: z.number().nonnegative(), isRelayed: z.boolean().optional() }),
  answer: z.object({
    offer: wireOffer.optional(),
    estimate: z.number().nonnegative().optional(),
    /** It is being made: ask again. */
    msLeft: z.number().nonnegative().optional(),
  }),
}
const MAKERS = {
  name: 'patch-makers/1',
  question: wireStep,
  answer: z.object({ has: z.enum(['patch', 'both', 'base', 'nothing']) }),
}
type Question = z.infer<typeof PATCH.question>
type Answer = z.infer<typeof PATCH.answer>
type Has = z.infer<typeof MAKERS.answer>['has']

/** A maker answers when it has finished, or after this long to show that it is alive. */
const HEARTBEAT_MS = 500
const SURVEY_MS = 1000
const RELAYED_ANSWER_MS = HEARTBEAT_MS + 1000
const ANSWER_MS = SURVEY_MS + RELAYED_ANSWER_MS + 500
const LOOKUP_MS = 1000

type Deps = Pick<Parts, 'shutdown' | 'mesh' | 'calls' | 'store'> & { maker: PatchMaker }

/** Finds patches on other nodes, and offers this node's. */
export class PatchOffers {
  readonly #deps: Deps
  /** As a broker: the node that each question goes on to. */
  readonly #makers = new LRUCache<string, Promise<string | undefined>>({ max: 1000 })

  constructor(deps: Deps) {
    this.#deps = deps
    deps.calls.answer(PATCH, (question) => this.#answer(question))
    deps.calls.answer(MAKERS, (step) => ({ has: this.#has(step) }))
  }

  async find({ base, target, broadcast }: Leg, { maxSize, maxWaitMs }: Limits, signal: AbortSignal): Promise<Finding> {
    const { mesh, calls } = this.#deps
    const { publisher } = broadcast
    const question = { base, target, maxSize }
    const ask = async (broker: string): Promise<Finding> => {
      for (;;) {
        const {
          offer,
          estimate = Infinity,
          msLeft,
        } = await calls.ask(broker, PATCH, question, { signal, ms: ANSWER_MS })
        if (msLeft === undefined || msLeft > maxWaitMs) return { offer, size: offer?.size ?? estimate, msLeft }
      }
    }
    const askNearest = async () => {
      const nearest = await withDeadline(signal, LOOKUP_MS, (signal) => mesh.closest(fromHex(target), 2, signal))
      return ask(nearest.find((id) => id !== publisher) ?? mesh.id)
    }
    return mesh.peer(publisher) ? ask(publisher).catch(askNearest) : askNearest()
  }

  /** The members that could make the patch once they had its target. */
  async holdersOfBase(step: Step, signal: AbortSignal): Promise<string[]> {
    return [...(await this.#survey(step, signal))].flatMap(([peerId, { has }]) => (has === 'nothing' ? [] : peerId))
  }

  async #answer(question: Question): Promise<Answer> {
    const { maker, shutdown } = this.#deps
    const { base, target, maxSize, isRelayed } = question
    const step = { base, target }
    const held = await this.#ownOffer(step)
    if (held) return { offer: held }
    if (!maker.canMake(step)) {
      if (isRelayed) throw new BcastdError('unknown', 'this node has neither the patch nor both versions')
      return this.#relay(question)
    }
    if (maker.estimateFor(step) <= maxSize) await waitAtMost(HEARTBEAT_MS, shutdown.signal, maker.make(step, maxSize))
    const [offer, estimate] = [await this.#ownOffer(step), maker.estimateFor(step)]
    if (offer) return { offer }
    if (estimate <= maxSize) return { estimate, msLeft: maker.msLeftFor(step) }
    return estimate < Infinity ? { estimate } : {}
  }

  async #relay(question: Question): Promise<Answer> {
    const { calls, shutdown } = this.#deps
    const key = nameOfStep(question)
    const wasChosen = this.#makers.has(key)
    if (!wasChosen) this.#makers.set(key, this.#chooseMaker(question))
    const maker = await this.#makers.get(key)
    const within = { signal: shutdown.signal, ms: RELAYED_ANSWER_MS }
    const answer = maker && (await calls.ask(maker, PATCH, { ...question, isRelayed: true }, within).catch(() => {}))
    if (answer) return answer
    // Another node may hold both versions a moment from now.
    this.#makers.delete(key)
    return wasChosen && maker !== undefined ? { msLeft: 0 } : {}
  }

  /** Two brokers that hear the same answers choose the same node. */
  async #chooseMaker({ base, target }: Step): Promise<string | undefined> {
    const { mesh, shutdown } = this.#deps
    const answers = [...(await this.#survey({ base, target }, shutdown.signal))]
    const having = (wanted: Has) => answers.flatMap(([peerId, { has }]) => (has === wanted ? peerId : []))
    return [having('patch'), having('both')].flatMap((ids) => mesh.byDistance(fromHex(target), ids))[0]
  }

  async #survey(step: Step, signal: AbortSignal): Promise<Map<string, { has: Has }>> {
    return (await this.#deps.calls.survey(MAKERS, step, signal, SURVEY_MS)).answers
  }

  #has(step: Step): Has {
    const { store, maker } = this.#deps
    if (store.copies.patchFor(step) || maker.isMaking(step)) return 'patch'
    if (maker.canMake(step)) return 'both'
    return store.copies.get(step.base)?.complete ? 'base' : 'nothing'
  }

  /** A patch that has been damaged is not offered, and so it is made again. */
  async #ownOffer(step: Step): Promise<Offer | undefined> {
    const { store, mesh } = this.#deps
    const patch = store.copies.patchFor(step)
    const facts = patch && (await store.look(patch.digest)) !== 'lacking' ? patch.facts : undefined
    return facts && { digest: facts.digest, manifestSize: facts.manifestSize, size: facts.size, holder: mesh.id }
  }
}
