import { randomUUID } from 'node:crypto'
import * as z from 'zod'
import type { NodeProgress, PushRequest } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { refOf } from '../../content/reference.ts'
import { PIECE_PROTOCOL_VERSION } from '../../mesh/compatibility.ts'
import { wireText } from '../calls.ts'
import type { Parts } from '../parts.ts'
import { ownProgress, type ProgressDeps, questionAbout, wireProgress, wireQuestion } from './own-progress.ts'
import type { Prefetches } from './prefetches.ts'
import type { Rollouts } from './rollouts.ts'
import { markStranded, type FleetProgress } from './stranded.ts'
import { nameNodes, Watch } from './watch.ts'

const wireLabels = z.record(z.string(), z.string())

const PUSH = {
  name: 'push/1',
  question: wireQuestion.extend({ id: z.uuid(), name: wireText, to: wireLabels }),
  answer: wireProgress.nullable(),
}

/** Which of a node's connected peers a push is meant for. */
const TARGETS = { name: 'targets/1', question: wireLabels, answer: z.array(wireText) }

interface Labelled {
  temporary: boolean
  zone?: string
  labels: Record<string, string>
}

const isTarget = ({ temporary, zone, labels }: Labelled, to: Record<string, string>): boolean =>
  !temporary && Object.entries(to).every(([key, value]) => labels[key] === value || (key === 'zone' && zone === value))

const isReady = ({ state }: NodeProgress): boolean => state === 'ready'

const isMixed = ({ answers }: FleetProgress): boolean =>
  [...answers.values()].some((node) => node && node.pieceProtocol !== PIECE_PROTOCOL_VERSION)

type Deps = ProgressDeps &
  Pick<Parts, 'temporary' | 'mesh' | 'calls' | 'catalog'> & { prefetches: Prefetches; rollouts: Rollouts }

/** Has many nodes fetch a broadcast now. One survey starts them all, and repeats of it follow their progress. */
export class Pushes {
  readonly #deps: Deps

  constructor(deps: Deps) {
    this.#deps = deps
    deps.calls.answer(PUSH, (order) => this.#obey(order))
    deps.calls.answer(TARGETS, (to) => this.#connectedTargets(to))
  }

  async push(
    broadcast: BroadcastRecord,
    { to = {}, minReady = 1, signal }: PushRequest & { signal: AbortSignal },
    report: (event: 'progress' | 'done', nodes: NodeProgress[]) => void,
  ): Promise<void> {
    const { calls, catalog, rollouts, settings } = this.#deps
    const order = { id: randomUUID(), name: broadcast.name, to }
    // Only the control socket can push.
    const asking = { withOutput: true, signal }
    const watch = new Watch(settings.stallTimeoutMs)
    const isEnough = (nodes: NodeProgress[]) => nodes.filter(isReady).length / nodes.length >= minReady
    for (;;) {
      await catalog.resolve(refOf(broadcast), { signal })
      const heard = await calls.survey(PUSH, { ...order, ...questionAbout(catalog, broadcast, asking) }, signal)
      const { answers, silent } = isMixed(heard) ? markStranded(heard, await rollouts.ask(broadcast, asking)) : heard
      const connected = this.#connectedTargets(to)
      watch.record({ answers, silent: silent.filter((peerId) => connected.includes(peerId)) })
      if (silent.length > 0 && isEnough(watch.nodes)) {
        watch.record({ answers, silent: await this.#allTargets(to, signal) })
      }
      const { nodes } = watch
      if (nodes.length === 0) throw noTargets(to)

      const unfinished = nodes.filter((node) => !isReady(node))
      const enough = isEnough(nodes)
      const over = enough || !unfinished.some((node) => watch.mayYetFinish(node))
      report(over ? 'done' : 'progress', nodes)
      if (enough) return
      const share = `${unfinished.length} of ${nodes.length} nodes`
      if (over) throw new BcastdError('failed', `${share} did not finish ${broadcast.name}: ${nameNodes(unfinished)}`)
      await watch.rest(signal)
    }
  }

  /** A node that has gone is not waited for. One that is connected but mute is up, and is. */
  #connectedTargets(to: Record<string, string>): string[] {
    return this.#deps.mesh.peers().flatMap((peer) => (isTarget(peer, to) ? peer.id : []))
  }

  /** In a large cluster only a mute node's neighbours know that it is up, and which labels it has. */
  async #allTargets(to: Record<string, string>, signal: AbortSignal): Promise<string[]> {
    const { answers } = await this.#deps.calls.survey(TARGETS, to, signal)
    return [...new Set([...answers.values()].flat())]
  }

  async #obey(order: z.infer<typeof PUSH.question>): Promise<z.infer<typeof PUSH.answer>> {
    const { settings, temporary, prefetches, following } = this.#deps
    if (!isTarget({ ...settings, temporary }, order.to)) return null
    // What went wrong before this push may have been put right since.
    if (!prefetches.has(order.id)) following.retryNow(order.digest)
    return ownProgress(this.#deps, order, prefetches.run(order.id, refOf(order)))
  }
}

function noTargets(to: Record<string, string>): BcastdError {
  const labels = Object.entries(to).map(([key, value]) => `${key}=${value}`)
  const which = labels.length > 0 ? ` with ${JSON.stringify(labels.join(' '))}` : ''
  return new BcastdError('unreachable', `no node${which} is up: "bcastd peers" shows the nodes and their labels`)
}
