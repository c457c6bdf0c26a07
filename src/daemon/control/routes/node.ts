import type { Status } from '../../../api/types.ts'
import { verifyCopies } from '../../lifecycle/verify.ts'
import type { Services } from '../../services.ts'
import { peersOf, statusOf } from '../../views.ts'
import { statusQuery, verifyBody } from '../inputs.ts'
import type { Router } from '../router.ts'

type Deps = Pick<
  Services,
  'settings' | 'shutdown' | 'mesh' | 'catalog' | 'store' | 'transfers' | 'keyDetector' | 'following'
>

export function nodeRoutes(router: Router, deps: Deps): void {
  router.anyone('GET', '/v1/status', async (exchange): Promise<Status> => {
    const follows = await deps.following.statuses({ withOutput: router.role === 'owner' })
    const status = { ...statusOf(deps), follows }
    if (router.role !== 'owner') return { ...status, privatePaths: [] }
    const { fingerprints } = exchange.query(statusQuery)
    return fingerprints ? { ...status, secretFingerprints: deps.keyDetector.fingerprints } : status
  })

  router.anyone('GET', '/v1/peers', () => peersOf(deps))

  router.ownerOnly('POST', '/v1/stop', ({ outgoing }) => {
    outgoing.once('close', () => void deps.shutdown.run())
  })

  router.ownerOnly('POST', '/v1/verify', async (exchange) => {
    const { signal } = exchange
    const { ref } = await exchange.json(verifyBody)
    const only = ref === undefined ? undefined : await deps.catalog.resolve(ref, { signal })
    return verifyCopies(deps, only, signal)
  })
}
