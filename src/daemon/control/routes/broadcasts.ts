import type { Unpersisted } from '../../../api/types.ts'
import { fetchAndHold } from '../../read/fetch.ts'
import { findHolders } from '../../read/holders.ts'
import type { Services } from '../../services.ts'
import { infoOf, listed, resolved } from '../../views.ts'
import { fetchBody, forceQuery, pieceQuery, unpersistBody, waitQuery } from '../inputs.ts'
import type { Router } from '../router.ts'

type Deps = Pick<Services, 'mesh' | 'catalog' | 'store' | 'readers' | 'sweeper' | 'unpersisting'>

export function broadcastRoutes(router: Router, deps: Deps): void {
  const { catalog, readers, unpersisting, sweeper } = deps

  router.anyone('GET', '/v1/broadcasts', () => catalog.list().map((broadcast) => listed(deps, broadcast)))

  router.anyone('GET', '/v1/refs/:ref', async (exchange) =>
    resolved(await exchange.broadcast(exchange.query(waitQuery).waitMs)),
  )

  router.anyone('GET', '/v1/broadcasts/:ref', async (exchange) => {
    const broadcast = await exchange.broadcast()
    return readers.use(broadcast, exchange, ({ manifest }) => infoOf(deps, broadcast, manifest))
  })

  router.anyone('GET', '/v1/broadcasts/:ref/holders', async (exchange) => {
    const { piece } = exchange.query(pieceQuery)
    return findHolders(deps, await exchange.broadcast(), { piece, signal: exchange.signal })
  })

  router.anyone('POST', '/v1/broadcasts/:ref/fetch', async (exchange) => {
    const request = await exchange.json(fetchBody)
    const broadcast = await exchange.broadcast(request.waitMs)
    const asked = { ...request, ref: exchange.param('ref'), signal: exchange.signal }
    await fetchAndHold(deps, broadcast, asked, (event) => exchange.line(event))
  })

  router.ownerOnly('POST', '/v1/broadcasts/:ref/unpersist', async (exchange): Promise<Unpersisted> => {
    const request = await exchange.json(unpersistBody)
    const broadcast = await exchange.broadcast()
    const dropped = await unpersisting.unpersist(broadcast, { ...request, signal: exchange.signal })
    return { ...resolved(broadcast), dropped }
  })

  router.ownerOnly('DELETE', '/v1/broadcasts/:ref', async (exchange) => {
    const { force } = exchange.query(forceQuery)
    const broadcast = await exchange.broadcast()
    await catalog.destroy(broadcast, { force, signal: exchange.signal })
    await sweeper.removalOf(broadcast.digest)
    return resolved(broadcast)
  })
}
