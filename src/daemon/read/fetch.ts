import type { FetchEvent, FetchRequest } from '../../api/types.ts'
import type { Broadcast } from '../../catalog/catalog.ts'
import { selectEntries } from '../../content/select.ts'
import { untilAborted } from '../../content/waiting.ts'
import type { Services } from '../services.ts'
import { resolved } from '../views.ts'

/** Fetches for a client, which reads the store's files itself. So the copy stays lent until the signal aborts. */
export function fetchAndHold(
  { readers, store }: Services,
  broadcast: Broadcast,
  { only, pin = false, manifestOnly, waitMs, signal }: FetchRequest & { ref?: string; signal: AbortSignal },
  report: (event: FetchEvent) => void,
): Promise<never> {
  return readers.use(broadcast, { signal, waitMs }, async (lease, signal) => {
    const entries = only?.length ? await selectEntries(lease.manifest, only, signal) : undefined
    report({ event: 'start', broadcast: resolved(broadcast), folder: lease.folder })
    if (manifestOnly) return untilAborted(signal)
    const { fetchedBytes, reusedBytes } = await lease.fetch({
      entries,
      check: pin ? 'stat' : 'hash',
      durable: pin,
      signal,
      waitMs,
      onProgress: (progress) => report({ event: 'progress', ...progress }),
    })
    const path = pin && entries ? await lease.pathOf(entries) : lease.path
    if (pin) await store.pin(broadcast.digest, 'path')
    readers.forgetFailure(broadcast.digest)
    report({ event: 'done', ...resolved(broadcast), path, fetchedBytes, reusedBytes })
    return untilAborted(signal)
  })
}
