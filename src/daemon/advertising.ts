import type { Store } from '../store/store.ts'
import type { Parts } from './parts.ts'

/** Whether the DHT should list this node for a piece or a digest. Looking at a manifest does not make it a holder. */
export function isHolder(store: Store, id: string): boolean {
  const holding = store.holding(id)
  return store.holds(id) && (!holding || holding.complete || holding.heldBytes > 0)
}

type Deps = Pick<Parts, 'mesh' | 'store' | 'transfers'>

/** Keeps the DHT told of what the store holds. */
export function advertiseHoldings({ mesh: { providers }, store, transfers }: Deps): void {
  providers.source(
    () => store.heldIds(),
    (id) => isHolder(store, id),
  )
  providers.yieldTo(() => transfers.busy)
  store.on('manifest', (digest) => providers.announce([digest], { first: true }))
  store.on('pieces', (ids) => providers.announce(ids))
}
