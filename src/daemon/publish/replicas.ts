import { randomBytes, randomUUID } from 'node:crypto'
import * as z from 'zod'
import { BcastdError, messageOf } from '../../base/errors.ts'
import { shuffled } from '../../base/shuffled.ts'
import { waitAtMost, withDeadline } from '../../base/waiting.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { refOf } from '../../content/reference.ts'
import { incompatibility } from '../../mesh/compatibility.ts'
import type { Peer } from '../../mesh/mesh.ts'
import { wireText } from '../calls.ts'
import type { Prefetches } from '../fleet/prefetches.ts'
import type { Lifetimes } from '../lifecycle/lifetimes.ts'
import type { Parts } from '../parts.ts'
import { nextReplica } from './placement.ts'

const REPLICATE = {
  name: 'replicate/1',
  question: z.object({ id: z.uuid(), ref: wireText }),
  answer: z.object({ outcome: z.object({ error: wireText.nullable() }).optional() }),
}
const LIFETIME = {
  name: 'lifetime/1',
  question: z.object({ ref: wireText, ttlMs: z.number().positive() }),
  answer: z.object({}),
}

/** A replica answers when it has finished, or after this long to show that it is alive. */
const HEARTBEAT_MS = 1000
const ANSWER_TIMEOUT_MS = 10_000
const CONNECT_TIMEOUT_MS = 2000
/** Candidates beyond the number wanted, to choose zones from and to stand in for those that fail. */
const SPARE_CANDIDATES = 12
const SPARE_FAVOURED = 2

type Deps = Pick<Parts, 'settings' | 'temporary' | 'shutdown' | 'mesh' | 'calls'> & {
  prefetches: Prefetches
  lifetimes: Lifetimes
}

/** Has other nodes keep pinned copies, and keeps such copies for them. */
export class Replicas {
  readonly #deps: Deps

  constructor(deps: Deps) {
    this.#deps = deps
    const { calls, prefetches, lifetimes, shutdown } = deps
    calls.answer(REPLICATE, async ({ id, ref }) => {
      const prefetch = prefetches.run(id, ref, 'replica')
      await waitAtMost(HEARTBEAT_MS, shutdown.signal, prefetch.ended)
      return { outcome: prefetch.outcome }
    })
    calls.answer(LIFETIME, ({ ref, ttlMs }) => lifetimes.set(ref, ttlMs).then(() => ({})))
  }

  /** Connected nodes that could be replicas. Those near a random key come first, which spreads the load. */
  async candidates(
    wanted: number,
    signal: AbortSignal,
    also: string[] = [],
  ): Promise<{ usable: Peer[]; incompatible: Peer[] }> {
    const { mesh } = this.#deps
    const near = [...(await mesh.closest(randomBytes(32), wanted + SPARE_CANDIDATES, signal)), ...also]
    const connect = (id: string) =>
      withDeadline(signal, CONNECT_TIMEOUT_MS, (signal) => mesh.connect({ id, addresses: [] }, signal))
    await Promise.allSettled(near.filter((id) => id !== mesh.id && !mesh.peer(id)).map(connect))
    signal.throwIfAborted()
    const ids = new Set([...near, ...mesh.peers().map(({ id }) => id)])
    const members = [...ids].flatMap((id) => mesh.peer(id) ?? []).filter(({ temporary }) => !temporary)
    return { usable: members.filter((peer) => !incompatibility(peer)), incompatible: members.filter(incompatibility) }
  }

  /** Returns the nodes that have it, once there are `count` of them. The first is `oneOf` those given, if it can be. */
  async place(
    broadcast: BroadcastRecord,
    { count, ttlMs, oneOf, signal }: { count: number; ttlMs?: number; oneOf: string[]; signal: AbortSignal },
  ): Promise<string[]> {
    const { settings, temporary } = this.#deps
    const favoured = shuffled(oneOf).slice(0, SPARE_FAVOURED)
    const untried = new Set((await this.candidates(count, signal, favoured)).usable)
    const chosen = new Set<Peer>()
    const failures: string[] = []
    const isFavoured = ({ id }: Peer) => oneOf.includes(id)
    const next = () => {
      const copies = temporary ? [...chosen] : [settings, ...chosen]
      const first = [...chosen].some(isFavoured) ? [] : [...untried].filter(isFavoured)
      return nextReplica(first, copies) ?? nextReplica([...untried], copies)
    }

    const placeOne = async () => {
      for (let peer = next(); peer && !signal.aborted; peer = next()) {
        untried.delete(peer)
        chosen.add(peer)
        try {
          return await this.#replicate(peer.id, refOf(broadcast), ttlMs, signal)
        } catch (error) {
          chosen.delete(peer)
          failures.push(`${peer.id}: ${messageOf(error)}`)
        }
      }
    }
    await Promise.all(Array.from({ length: count }, placeOne))
    signal.throwIfAborted()
    if (chosen.size === count) return [...chosen].map(({ id }) => id)
    const causes = failures.slice(0, 3).join('; ') || 'the other nodes have gone'
    throw new BcastdError('unreachable', `only ${chosen.size} of ${count} replicas were made (${causes})`)
  }

  /** Replicas count a lifetime down too, since the publisher may never come back. */
  async setLifetime(peerId: string, ref: string, ttlMs: number, signal: AbortSignal): Promise<void> {
    await this.#deps.calls.ask(peerId, LIFETIME, { ref, ttlMs }, { signal, ms: ANSWER_TIMEOUT_MS })
  }

  async #replicate(peerId: string, ref: string, ttlMs: number | undefined, signal: AbortSignal): Promise<void> {
    if (ttlMs !== undefined) await this.setLifetime(peerId, ref, ttlMs, signal)
    const order = { id: randomUUID(), ref }
    for (;;) {
      const { outcome } = await this.#deps.calls.ask(peerId, REPLICATE, order, { signal, ms: ANSWER_TIMEOUT_MS })
      if (outcome?.error === null) return
      if (outcome) throw new Error(outcome.error)
    }
  }
}
