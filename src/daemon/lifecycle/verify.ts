import type { Verified } from '../../api/types.ts'
import { messageOf } from '../../base/errors.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { oldestFirst } from '../../catalog/order.ts'
import { pieceNameOf } from '../../content/reference.ts'
import type { Parts } from '../parts.ts'

type Deps = Pick<Parts, 'catalog' | 'store' | 'transfers'>

/** Re-hashes and repairs this node's copy of one broadcast, or of all. One that fails does not stop the rest. */
export async function verifyCopies(
  deps: Deps,
  only: BroadcastRecord | undefined,
  signal: AbortSignal,
): Promise<Verified[]> {
  const { store, catalog } = deps
  await store.checkInPlace()
  const broadcasts = only ? [only] : store.digests().flatMap((digest) => catalog.named(digest).slice(0, 1))
  const results: Verified[] = []
  for (const broadcast of broadcasts.toSorted(oldestFirst)) {
    if (store.holding(broadcast.digest)) results.push(await verifyCopy(deps, broadcast, signal))
  }
  return results
}

async function verifyCopy({ transfers }: Deps, broadcast: BroadcastRecord, signal: AbortSignal): Promise<Verified> {
  const { name, digest } = broadcast
  try {
    const { checkedBytes, damaged, strays, repaired, error = null } = await transfers.verify(broadcast, signal)
    const names = damaged.map((part) => (part === 'manifest' ? `${name}_manifest` : pieceNameOf(name, part)))
    return { name, digest, checkedBytes, damaged: names, strays, repaired, error }
  } catch (error) {
    signal.throwIfAborted()
    return { name, digest, checkedBytes: 0, damaged: [], repaired: false, error: messageOf(error) }
  }
}
