import type { NodeProgress, RolloutEvent } from '../../../api/types.ts'
import type { BroadcastRecord } from '../../../catalog/catalog.ts'
import type { Services } from '../../services.ts'
import { resolved } from '../../views.ts'
import type { Exchange } from '../exchange.ts'
import { pushBody, rolloutQuery } from '../inputs.ts'
import type { Router } from '../router.ts'

const reporter =
  (exchange: Exchange, broadcast: BroadcastRecord) => (event: RolloutEvent['event'], nodes: NodeProgress[]) =>
    exchange.line<RolloutEvent>({ event, broadcast: resolved(broadcast), nodes })

type Deps = Pick<Services, 'rollouts' | 'pushes'>

export function fleetRoutes(router: Router, { pushes, rollouts }: Deps): void {
  router.ownerOnly('POST', '/v1/broadcasts/:ref/push', async (exchange) => {
    const request = await exchange.json(pushBody)
    const broadcast = await exchange.broadcast()
    await pushes.push(broadcast, { ...request, signal: exchange.signal }, reporter(exchange, broadcast))
  })

  router.anyone('GET', '/v1/broadcasts/:ref/rollout', async (exchange) => {
    const { wait } = exchange.query(rolloutQuery)
    const broadcast = await exchange.broadcast()
    const report = reporter(exchange, broadcast)
    const options = { withOutput: router.role === 'owner', signal: exchange.signal }
    if (wait) await rollouts.wait(broadcast, options, report)
    else report('done', await rollouts.check(broadcast, options))
  })
}
