import { hostname } from 'node:os'
import * as z from 'zod'
import type { NodeProgress } from '../../api/types.ts'
import type { Broadcast } from '../../catalog/catalog.ts'
import { BcastdError } from '../../content/errors.ts'
import { refOf } from '../../content/reference.ts'
import { wireDigest, wireText } from '../calls.ts'
import type { Parts } from '../parts.ts'
import type { Readers } from '../read/readers.ts'
import type { Following } from './following.ts'
import { cellsOf, MAX_CELLS } from './piece-cells.ts'
import { nameNodes, Watch } from './watch.ts'

export const wireStanding = z.object({
  state: z.enum(['absent', 'partial', 'fetching', 'ready', 'failed']),
  heldBytes: z.number().nonnegative(),
  bytesPerSecond: z.number().nonnegative(),
  error: wireText.nullable(),
  host: wireText.optional(),
  zone: wireText.optional(),
  cells: z.string().max(MAX_CELLS).optional(),
})
type OwnStanding = z.infer<typeof wireStanding>

const ROLLOUT = {
  name: 'rollout/1',
  question: z.object({ digest: wireDigest, /** Asks for `cells`. */ pieces: z.int().nonnegative().optional() }),
  answer: wireStanding.nullable(),
}

type Deps = Parts & { readers: Readers; following: Following }

/** Tells how far a broadcast has come on every node. */
export class Rollouts {
  readonly #deps: Deps

  constructor(deps: Deps) {
    this.#deps = deps
    deps.calls.answer(ROLLOUT, async ({ digest, pieces }) => {
      if (deps.temporary) return null
      const held = pieces !== undefined && deps.store.holding(digest) && (await deps.store.heldPieces(digest))
      return { ...this.standing(digest), cells: held ? cellsOf(held, pieces) : undefined }
    })
  }

  /** This node's own part. A follower is ready only once it has flipped its link. */
  standing(digest: string): OwnStanding {
    const { store, transfers, readers, following, settings } = this.#deps
    const holding = store.holding(digest)
    const progress = transfers.progress(digest)
    const pending = following.pending(digest)
    const error = pending?.error ?? (holding?.complete ? null : (readers.failureOf(digest) ?? null))
    const heldBytes = holding?.heldBytes ?? 0
    const bytesPerSecond = Math.round(progress?.bytesPerSecond ?? 0)
    const facts = { heldBytes, bytesPerSecond, error: null, host: hostname(), zone: settings.zone }

    if (holding?.complete && !pending) return { ...facts, state: 'ready' }
    if (progress || (pending && !pending.error)) return { ...facts, state: 'fetching' }
    if (error) return { ...facts, state: 'failed', error }
    return { ...facts, state: heldBytes > 0 ? 'partial' : 'absent' }
  }

  /** One look at every node. */
  async survey(
    { digest, pieces }: Broadcast,
    { withCells, signal }: { withCells?: boolean; signal: AbortSignal },
  ): Promise<(NodeProgress & Pick<OwnStanding, 'cells'>)[]> {
    const watch = new Watch(0)
    watch.record(await this.#deps.calls.survey(ROLLOUT, { digest, pieces: withCells ? pieces : undefined }, signal))
    return watch.nodes
  }

  /** Watches until no node is fetching it or due to, and fails if one that tried has not finished. */
  async wait(
    broadcast: Broadcast,
    signal: AbortSignal,
    report: (event: 'progress' | 'done', nodes: NodeProgress[]) => void,
  ): Promise<void> {
    const { calls, catalog, settings } = this.#deps
    const watch = new Watch(settings.stallTimeoutMs)
    const trying = new Set<string>()
    // The first survey may overtake the move of a tag that sets followers going, so it never has the last word.
    for (let first = true; ; first = false) {
      await catalog.resolve(refOf(broadcast), { signal })
      watch.record(await calls.survey(ROLLOUT, { digest: broadcast.digest }, signal))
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
