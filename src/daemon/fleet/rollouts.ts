import * as z from 'zod'
import type { NodeProgress } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { refOf } from '../../content/reference.ts'
import type { Parts } from '../parts.ts'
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

type Deps = ProgressDeps & Pick<Parts, 'temporary' | 'calls' | 'catalog'>

interface SurveyOptions {
  withCells?: boolean
  signal: AbortSignal
}

/** Tells how far a broadcast has come on every node. */
export class Rollouts {
  readonly #deps: Deps

  constructor(deps: Deps) {
    this.#deps = deps
    deps.calls.answer(ROLLOUT, async ({ digest, tags, pieces }) => {
      if (deps.temporary) return null
      const progress = await ownProgress(deps, { digest, tags })
      const held = pieces !== undefined && deps.store.holding(digest) && (await deps.store.heldPieces(digest))
      return { ...progress, cells: held ? cellsOf(held, pieces) : undefined }
    })
  }

  /** What every node says of itself, with the stranded ones marked. */
  async ask(broadcast: BroadcastRecord, { withCells, signal }: SurveyOptions): Promise<FleetProgress> {
    const { calls, catalog } = this.#deps
    const question = { ...questionAbout(catalog, broadcast), pieces: withCells ? broadcast.pieces : undefined }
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
  async check(broadcast: BroadcastRecord, signal: AbortSignal): Promise<NodeProgress[]> {
    const watch = new Watch(0)
    for (;;) {
      watch.record(await this.ask(broadcast, { signal }))
      if (!watch.awaitsChecks) return watch.nodes
      await watch.rest(signal)
    }
  }

  /** Watches until no node is fetching it or due to, and fails if one that tried has not finished. */
  async wait(
    broadcast: BroadcastRecord,
    signal: AbortSignal,
    report: (event: 'progress' | 'done', nodes: NodeProgress[]) => void,
  ): Promise<void> {
    const { catalog, settings } = this.#deps
    const watch = new Watch(settings.stallTimeoutMs)
    const trying = new Set<string>()
    // The first survey may overtake the move of a tag that sets followers going, so it never has the last word.
    for (let first = true; ; first = false) {
      await catalog.resolve(refOf(broadcast), { signal })
      watch.record(await this.ask(broadcast, { signal }))
      const { nodes } = watch
      for (const { peerId, state } of nodes) {
        if (state === 'fetching' || state === 'failed') trying.add(peerId)
        else if (state !== 'silent') trying.delete(peerId)
      }
      const unfinished = nodes.filter(({ peerId }) => trying.has(peerId))
      const over = !first && !unfinished.some((node) => watch.mayYetFinish(node))
      report(over ? 'done' : 'progress', nodes)
      if (over && unfinished.length === 0) return
      if (over) throw new BcastdError('failed', `${broadcast.name} did not arrive on ${nameNodes(unfinished)}`)
      await watch.rest(signal)
    }
  }
}
