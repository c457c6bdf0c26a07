import type { DraftOpened } from '../../../api/types.ts'
import { BcastdError } from '../../../base/errors.ts'
import { checkSize, verified } from '../../../content/expected.ts'
import { checkLimits } from '../../../content/manifest-check.ts'
import { Drafts } from '../../publish/drafts.ts'
import { withoutKeys } from '../../publish/without-keys.ts'
import type { Services } from '../../services.ts'
import { resolved } from '../../views.ts'
import { draftBody, publishBody, uploadQuery } from '../inputs.ts'
import type { Router } from '../router.ts'

type Deps = Pick<Services, 'settings' | 'store' | 'keyDetector' | 'publishing'>

export function publishRoutes(router: Router, deps: Deps): void {
  const { publishing, store, keyDetector } = deps
  const { pieceSize } = deps.settings
  const drafts = new Drafts(store.intake)

  router.ownerOnly('POST', '/v1/broadcasts', async (exchange) => {
    const { filename, kind, encoding, sha256, size: expectedSize, ...settings } = exchange.query(uploadQuery)
    if (kind === 'file' && encoding) throw new BcastdError('usage', 'only a value has an encoding: add kind=value')
    const length = exchange.incoming.headers['content-length']
    const size = length === undefined ? expectedSize : Number(length)
    if (size !== undefined) checkSize(size, { size: expectedSize })
    checkLimits({ entries: 1, size: size ?? 0 })
    const name = filename ?? (kind === 'value' ? 'value' : 'data')
    const body = withoutKeys(verified(exchange.bytes(), { size, sha256 }), keyDetector)
    const ingest = () => store.intake.ingest(body, { kind, name, encoding, pieceSize, size })
    return resolved(await publishing.publish(settings, ingest, exchange.signal))
  })

  router.ownerOnly('POST', '/v1/drafts', async (exchange) => {
    const { size, footprint, ...settings } = await exchange.json(draftBody)
    checkLimits({ entries: 1, size })
    await publishing.plan(settings, exchange.signal)
    await drafts.lend({ size, footprint }, exchange.signal, ({ id, folder }) =>
      exchange.line<DraftOpened>({ id, folder, pieceSize }),
    )
  })

  router.ownerOnly('POST', '/v1/drafts/:id', async (exchange) => {
    const settings = await exchange.json(publishBody)
    return resolved(await publishing.publish(settings, () => drafts.adopt(exchange.param('id')), exchange.signal))
  })
}
