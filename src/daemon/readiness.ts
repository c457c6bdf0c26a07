import { once } from 'node:events'
import { BcastdError } from '../base/errors.ts'
import { until, withDeadline } from '../base/waiting.ts'
import type { Parts } from './parts.ts'
import { waitingFor } from './views.ts'

/** A node that was started a moment ago is most likely about to be ready. */
const JOIN_GRACE_MS = 3000

type Deps = Pick<Parts, 'mesh' | 'catalog'>

export async function requireReady(deps: Deps, signal: AbortSignal): Promise<void> {
  if (!deps.catalog.ready && deps.mesh.isFounder) await until(deps.mesh.rejoined, signal)
  if (deps.catalog.ready) return
  await withDeadline(signal, JOIN_GRACE_MS, (signal) => once(deps.catalog, 'ready', { signal })).catch(() => {
    signal.throwIfAborted()
    throw new BcastdError('unreachable', `this node has not joined its cluster: ${waitingFor(deps)}`)
  })
}
