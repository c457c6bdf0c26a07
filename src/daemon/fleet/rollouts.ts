import { hostname } from 'node:os'
import * as z from 'zod'
import type { FollowStatus, NodeProgress } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { refOf } from '../../content/reference.ts'
import { type Surveyed, wireDigest, wireText } from '../calls.ts'
import type { Parts } from '../parts.ts'
import { type Audience, wireHookResult } from './hook-results.ts'
import {
  type OwnProgress,
  ownProgress,
  type ProgressDeps,
  questionAbout,
  wireProgress,
  wireQuestion,
} from './own-progress.ts'
import { cellsOf } from './piece-cells.ts'
import { markStranded, type FleetProgress } from './stranded.ts'
import { nameNodes, Watch } from './watch.ts'

const ROLLOUT = {
  name: 'rollout/1',
  question: wireQuestion.extend({ /** Asks for `cells`. */ pieces: z.int().nonnegative().optional() }),
  answer: wireProgress.nullable(),
}

const wireVersion = z.object({ name: wireText, digest: wireDigest })
const wireFollow = z.object({
  tag: wireText,
  state: z.enum(['absent', 'fetching', 'ready', 'failed']),
  wanted: wireVersion.optional(),
  current: wireVersion.optional(),
  error: wireText.nullable(),
  hooks: z.array(wireHookResult),
})

const FOLLOWS = {
  name: 'follows/1',
  question: z.object({ withOutput: z.boolean() }),
  answer: z.object({ host: wireText, follows: z.array(wireFollow) }),
}

type Deps = ProgressDeps & Pick<Parts, 'temporary' | 'calls' | 'catalog'>

interface SurveyOptions extends Audience {
  withCells?: boolean
  signal: AbortSignal
}

/** Tells how far a broadcast, or each followed tag, has come on every node. */
export class Rollouts {
  readonly #deps: Deps

  constructor(deps: Deps) {
    this.#deps = deps
    deps.calls.answer(ROLLOUT, async ({ pieces, ...question }) => {
      const { digest } = question
      if (deps.temporary) return null
      const progress = await ownProgress(deps, question)
      const held = pieces !== undefined && deps.store.holding(digest) && (await deps.store.heldPieces(digest))
      return { ...progress, cells: held ? cellsOf(held, pieces) : undefined }
    })
    deps.calls.answer(FOLLOWS, async (audience) => ({
      host: hostname(),
      follows: deps.temporary ? [] : await deps.following.statuses(audience),
    }))
  }

  /** The tags that each node follows, and how it fares with them. */
  follows({ withOutput, signal }: SurveyOptions): Promise<Surveyed<{ host: string; follows: FollowStatus[] }>> {
    return this.#deps.calls.survey(FOLLOWS, { withOutput }, signal)
  }

  /** What every node says of itself, with the stranded ones marked. */
  async ask(broadcast: BroadcastRecord, { withCells, signal, ...audience }: SurveyOptions): Promise<FleetProgress> {
    const { calls, catalog } = this.#deps
    const question = {
      ...questionAbout(catalog, broadcast, audience),
      pieces: withCells ? broadcast.pieces : undefined,
    }
    const everyone = await calls.survey(ROLLOUT, question, signal)
    return markStranded(everyone, everyone)
  }

  /** One look at every node. */
  async survey(
    broadcast: BroadcastRecord,
    options: SurveyOptions,
  ): Promise<(NodeProgress & Pick<OwnProgress, 'cells'>)[]> {
    const watch = new Watch(0)
    watch.record(await this.ask(broadcast, options))
    return watch.nodes
  }

  /** The same, but it asks again until each node that is checking its files has a result. */
  async check(broadcast: BroadcastRecord, options: SurveyOptions): Promise<NodeProgress[]> {
    const watch = new Watch(0)
    for (;;) {
      watch.record(await this.ask(broadcast, options))
      if (!watch.awaitsChecks) return watch.nodes
      await watch.rest(options.signal)
    }
  }

  /** Watches until no node is fetching it or due to, and fails if one that tried has not finished. */
  async wait(
    broadcast: BroadcastRecord,
    options: SurveyOptions,
    report: (event: 'progress' | 'done', nodes: NodeProgress[]) => void,
  ): Promise<void> {
    const { catalog, settings } = this.#deps
    const { signal } = options
    const watch = new Watch(settings.stallTimeoutMs)
    const trying = new Set<string>()
    // The first survey may overtake the move of a tag that sets followers going, so it never has the last word.
    for (let first = true; ; first = false) {
      await catalog.resolve(refOf(broadcast), { signal })
      watch.record(await this.ask(broadcast, options))
      const { nodes } = watch
      for (const { peerId, state } of nodes) {
        if (state === 'fetching' || state === 'failed') trying.add(peerId)
        else if (state !== 'silent') trying.delete(peerId)
      }
      const unfinished = nodes.filter(({ peerId }) => trying.has(peerId))
      const over = !first && !unfinished.some((node) => watch.mayYetFinish(node))
      report(over ? 'done' : 'progress', nodes)
      if (over && unfinished.length === 0) return
      if (over) throw new BcastdError('failed', `${broadcast.name} is not ready on ${nameNodes(unfinished)}`)
      await watch.rest(signal)
    }
  }
}
