import prettyMs from 'pretty-ms'
import { BcastdError } from '../base/errors.ts'
import type { Layout } from '../content/layout.ts'
import { pieceNameOf } from '../content/reference.ts'
import type { Failure } from '../swarm/demands.ts'

const MOST_NAMED = 3

/** Says why a download failed. Without a `layout`, it was that of the manifest. */
export function explainFailure(
  { reason, missing, obstacle }: Failure,
  { name, layout, stallTimeoutMs }: { name: string; layout?: Layout; stallTimeoutMs: number },
): BcastdError {
  const pieces = [...new Set(Array.from(layout?.splitByPiece(missing) ?? [], ({ piece }) => pieceNameOf(name, piece)))]
  const more = pieces.length > MOST_NAMED ? ` and ${pieces.length - MOST_NAMED} more pieces` : ''
  const what = `cannot fetch ${layout ? pieces.slice(0, MOST_NAMED).join(', ') + more : `the manifest of ${name}`}`
  const stall = prettyMs(stallTimeoutMs)
  if (reason === 'disk')
    return new BcastdError('failed', `${what}: the store's disk has taken nothing for ${stall}; check it`)
  const why = {
    stalled: `nothing has arrived for ${stall}`,
    damaged: 'the only copy that can be reached is damaged',
    'no-holder': 'no live node holds it',
  }[reason]
  const cause = obstacle ? `${why} (${obstacle})` : why
  return new BcastdError('unreachable', `${what}: ${cause}; "bcastd where ${name}" shows who held it`)
}
