import type { TagMove } from '../../../api/types.ts'
import { checkTag } from '../../../content/reference.ts'
import type { Services } from '../../services.ts'
import { tagBody } from '../inputs.ts'
import type { Router } from '../router.ts'

type Deps = Pick<Services, 'catalog'>

export function tagRoutes(router: Router, { catalog }: Deps): void {
  router.anyone('GET', '/v1/tags/:tag', async (exchange): Promise<TagMove[]> => {
    const tag = checkTag(exchange.param('tag'))
    await catalog.refreshTag(tag, exchange.signal)
    return catalog.history(tag)
  })

  router.ownerOnly('PUT', '/v1/tags/:tag', async (exchange) => {
    const { signal } = exchange
    const tag = checkTag(exchange.param('tag'))
    const { ref } = await exchange.json(tagBody)
    const broadcast = await catalog.resolve(ref, { signal })
    await catalog.moveTag(tag, broadcast, signal)
    return catalog.lastMoveTo(tag, broadcast)
  })

  router.ownerOnly('POST', '/v1/tags/:tag/rollback', async (exchange) => {
    const tag = checkTag(exchange.param('tag'))
    const broadcast = await catalog.rollback(tag, exchange.signal)
    return catalog.lastMoveTo(tag, broadcast)
  })
}
