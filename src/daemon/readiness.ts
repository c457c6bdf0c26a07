import { once } from 'node:events'
import { BcastdError } from '../base/errors.ts'
import { until, withDeadline } from '../base/waiting.ts'
import type { Parts } from './parts.ts'
import { waitingFor } from './views.ts'

/** A node that was started a moment ago is most likely about to be ready. */
const JOIN_GRACE_MS = 3000

export async function requireReady(parts: Parts, signal: AbortSignal): Promise<void> {
  if (!parts.catalog.ready && parts.mesh.isFounder) await until(parts.mesh.rejoined, signal)
  if (parts.catalog.ready) return
  await withDeadline(signal, JOIN_GRACE_MS, (signal) => once(parts.catalog, 'ready', { signal })).catch(() => {
    signal.throwIfAborted()
    throw new BcastdError('unreachable', `this node has not joined its cluster: ${waitingFor(parts)}`)
  })
}
