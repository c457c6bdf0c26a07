import { randomUUID } from 'node:crypto'
import * as z from 'zod'
import type { NodeProgress, PushRequest } from '../../api/types.ts'
import type { Broadcast } from '../../catalog/catalog.ts'
import { BcastdError } from '../../content/errors.ts'
import { refOf } from '../../content/reference.ts'
import { wireDigest, wireText } from '../calls.ts'
import type { Parts } from '../parts.ts'
import type { Errands } from './errands.ts'
import { type Rollouts, wireStanding } from './rollouts.ts'
import { nameNodes, Watch } from './watch.ts'

const PUSH = {
  name: 'push/1',
  question: z.object({ id: z.uuid(), name: wireText, digest: wireDigest, to: z.record(z.string(), z.string()) }),
  answer: wireStanding.nullable(),
}

interface Labelled {
  temporary: boolean
  zone?: string
  labels: Record<string, string>
}

const isTarget = ({ temporary, zone, labels }: Labelled, to: Record<string, string>): boolean =>
  !temporary && Object.entries(to).every(([key, value]) => labels[key] === value || (key === 'zone' && zone === value))

type Deps = Parts & { errands: Errands; rollouts: Rollouts }

/** Has many nodes fetch a broadcast now. One survey starts them all, and repeats of it follow their progress. */
export class Pushes {
  readonly #deps: Deps

  constructor(deps: Deps) {
    this.#deps = deps
    deps.calls.answer(PUSH, (order) => this.#obey(order))
  }

  async push(
    broadcast: Broadcast,
    { to = {}, minReady = 1, signal }: PushRequest & { signal: AbortSignal },
    report: (event: 'progress' | 'done', nodes: NodeProgress[]) => void,
  ): Promise<void> {
    const { calls, catalog, settings } = this.#deps
    const order = { id: randomUUID(), name: broadcast.name, digest: broadcast.digest, to }
    const watch = new Watch(settings.stallTimeoutMs)
    for (;;) {
      await catalog.resolve(refOf(broadcast), { signal })
      const { answers, silent } = await calls.survey(PUSH, order, signal)
      watch.record({ answers, silent: silent.filter((peerId) => this.#isConnectedTarget(peerId, to)) })
      const { nodes } = watch
      if (nodes.length === 0) throw noTargets(to)

      const unfinished = nodes.filter(({ state }) => state !== 'ready')
      const enough = (nodes.length - unfinished.length) / nodes.length >= minReady
      const over = enough || !unfinished.some((node) => watch.mayYetFinish(node))
      report(over ? 'done' : 'progress', nodes)
      if (enough) return
      const share = `${unfinished.length} of ${nodes.length} nodes`
      if (over) throw new BcastdError('failed', `${share} did not finish ${broadcast.name}: ${nameNodes(unfinished)}`)
      await watch.rest(signal)
    }
  }

  /** A node that has gone is not waited for. One that is connected but mute is up, and is. */
  #isConnectedTarget(peerId: string, to: Record<string, string>): boolean {
    const peer = this.#deps.mesh.peer(peerId)
    return peer !== undefined && isTarget(peer, to)
  }

  #obey(order: z.infer<typeof PUSH.question>): z.infer<typeof PUSH.answer> {
    const { settings, temporary, errands, rollouts } = this.#deps
    if (!isTarget({ ...settings, temporary }, order.to)) return null
    const { outcome } = errands.run(order.id, refOf(order))
    const standing = rollouts.standing(order.digest)
    if (!outcome) return { ...standing, state: 'fetching', error: null }
    return { ...standing, state: outcome.error === null ? 'ready' : 'failed', error: outcome.error }
  }
}

function noTargets(to: Record<string, string>): BcastdError {
  const labels = Object.entries(to).map(([key, value]) => `${key}=${value}`)
  const which = labels.length > 0 ? ` with ${JSON.stringify(labels.join(' '))}` : ''
  return new BcastdError('unreachable', `no node${which} is up: "bcastd peers" shows the nodes and their labels`)
}
