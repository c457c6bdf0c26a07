import type { FetchEvent, FetchRequest } from '../../api/types.ts'
import { untilAborted } from '../../base/waiting.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { selectEntries } from '../../content/select.ts'
import type { Services } from '../services.ts'
import { resolved } from '../views.ts'
import { pinForPath } from './path-pins.ts'

type Request = FetchRequest & { /** As the client gave it. */ ref?: string; signal: AbortSignal }

type Deps = Pick<Services, 'store' | 'readers'>

/** Fetches for a client, which reads the store's files itself. So the copy stays lent until the signal aborts. */
export function fetchAndHold(
  { readers, store }: Deps,
  broadcast: BroadcastRecord,
  { only, pin = false, clientVerifies, manifestOnly, waitMs, ref = broadcast.name, signal }: Request,
  report: (event: FetchEvent) => void,
): Promise<never> {
  return readers.use(broadcast, { signal, waitMs }, async (lease, signal) => {
    const entries = only?.length ? await selectEntries(lease.manifest, only, signal) : undefined
    report({ event: 'start', broadcast: resolved(broadcast), folder: lease.folder })
    if (manifestOnly) return untilAborted(signal)
    const fetch = async () => {
      const tally = await lease.fetch({
        // A client that verifies needs only the blocks, and is handed no tree.
        ...(clientVerifies && !pin
          ? { blocks: lease.layout.blocksOfEntries(entries ?? lease.manifest.entries) }
          : { entries }),
        rehash: !pin && !clientVerifies,
        signal,
        waitMs,
        readsAlong: !pin,
        onProgress: (progress) => report({ event: 'progress', ...progress }),
      })
      const place = await lease.placeOf(pin ? entries : undefined)
      if (pin) await lease.leaveTick()
      return { ...place, ...tally }
    }
    const fetched = await (pin ? pinForPath(store, { ref, digest: broadcast.digest }, fetch) : fetch())
    readers.forgetFailure(broadcast.digest)
    report({ event: 'done', ...resolved(broadcast), ...fetched })
    return untilAborted(signal)
  })
}
