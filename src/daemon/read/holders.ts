import type { Holder } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import { withDeadline } from '../../base/waiting.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { hashAt } from '../../content/hash.ts'
import { isHolder } from '../advertising.ts'
import type { Services } from '../services.ts'

/** A look-up that meets a frozen node could take far longer, and would hardly find more. */
const LOOKUP_MS = 4000

type Deps = Pick<Services, 'mesh' | 'store' | 'readers'>

/** Who the DHT says holds some of a broadcast, or one of its pieces. */
export async function findHolders(
  deps: Deps,
  broadcast: BroadcastRecord,
  { piece, signal }: { piece?: number; signal: AbortSignal },
): Promise<Holder[]> {
  const { mesh, store } = deps
  const id = piece === undefined ? broadcast.digest : await pieceId(deps, broadcast, piece, signal)
  const holders = new Map<string, string[]>()
  await withDeadline(signal, LOOKUP_MS, async (signal) => {
    for await (const { id: peerId, addresses } of mesh.providers.find(id, signal)) holders.set(peerId, addresses)
  }).catch(() => signal.throwIfAborted())
  // About itself the node knows better than a record that may be queued or stale.
  if (isHolder(store, id)) holders.set(mesh.id, mesh.addresses)
  else holders.delete(mesh.id)
  return [...holders].map(([peerId, addresses]) => ({ peerId, addresses }))
}

function pieceId({ readers }: Deps, broadcast: BroadcastRecord, piece: number, signal: AbortSignal): Promise<string> {
  const { name, pieces } = broadcast
  if (piece >= pieces)
    throw new BcastdError('unknown', `${name} has no piece ${piece}: it has ${pieces}, counted from 0`)
  return readers.use(broadcast, { signal }, ({ manifest }) => hashAt(manifest.pieceIds, piece))
}
