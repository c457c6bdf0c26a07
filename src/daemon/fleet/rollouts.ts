import * as z from 'zod'
import type { NodeProgress } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import type { Broadcast } from '../../catalog/catalog.ts'
import { refOf } from '../../content/reference.ts'
import { cellsOf } from './piece-cells.ts'
import { type OwnStanding, ownStanding, type StandingDeps, subjectOf, wireStanding, wireSubject } from './standing.ts'
import { markStranded, type Standings } from './stranded.ts'
import { nameNodes, Watch } from './watch.ts'

const ROLLOUT = {
  name: 'rollout/1',
  question: wireSubject.extend({ /** Asks for `cells`. */ pieces: z.int().nonnegative().optional() }),
  answer: wireStanding.nullable(),
}

interface SurveyOptions {
  withCells?: boolean
  signal: AbortSignal
}

/** Tells how far a broadcast has come on every node. */
export class Rollouts {
  readonly #deps: StandingDeps

  constructor(deps: StandingDeps) {
    this.#deps = deps
    deps.calls.answer(ROLLOUT, async ({ digest, tags, pieces }) => {
      if (deps.temporary) return null
      const standing = await ownStanding(deps, { digest, tags })
      const held = pieces !== undefined && deps.store.holding(digest) && (await deps.store.heldPieces(digest))
      return { ...standing, cells: held ? cellsOf(held, pieces) : undefined }
    })
  }

  /** What every node says of itself, with the stranded ones marked. */
  async standings(broadcast: Broadcast, { withCells, signal }: SurveyOptions): Promise<Standings> {
    const { calls, catalog } = this.#deps
    const question = { ...subjectOf(catalog, broadcast), pieces: withCells ? broadcast.pieces : undefined }
    const everyone = await calls.survey(ROLLOUT, question, signal)
    return markStranded(everyone, everyone)
  }

  /** One look at every node. */
  async survey(broadcast: Broadcast, options: SurveyOptions): Promise<(NodeProgress & Pick<OwnStanding, 'cells'>)[]> {
    const watch = new Watch(0)
    watch.record(await this.standings(broadcast, options))
    return watch.nodes
  }

  /** The same, but it asks again until each node that is checking its files has a result. */
  async check(broadcast: Broadcast, signal: AbortSignal): Promise<NodeProgress[]> {
    const watch = new Watch(0)
    for (;;) {
      watch.record(await this.standings(broadcast, { signal }))
      if (!watch.awaitsChecks) return watch.nodes
      await watch.rest(signal)
    }
  }

  /** Watches until no node is fetching it or due to, and fails if one that tried has not finished. */
  async wait(
    broadcast: Broadcast,
    signal: AbortSignal,
    report: (event: 'progress' | 'done', nodes: NodeProgress[]) => void,
  ): Promise<void> {
    const { catalog, settings } = this.#deps
    const watch = new Watch(settings.stallTimeoutMs)
    const trying = new Set<string>()
    // The first survey may overtake the move of a tag that sets followers going, so it never has the last word.
    for (let first = true; ; first = false) {
      await catalog.resolve(refOf(broadcast), { signal })
      watch.record(await this.standings(broadcast, { signal }))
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
