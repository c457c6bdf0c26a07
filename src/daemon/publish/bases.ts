import type { PublishSettings } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import type { Facts } from '../../content/facts.ts'
import { LEAST_PATCHED_BYTES } from '../../transfer/patching/budget.ts'
import type { Parts } from '../parts.ts'

type Deps = Pick<Parts, 'temporary' | 'catalog' | 'store'>

export async function resolveBase({ catalog }: Deps, ref: string, signal: AbortSignal): Promise<BroadcastRecord> {
  return catalog.resolve(ref, { signal }).catch((cause: unknown) => {
    if (!(cause instanceof BcastdError) || signal.aborted) throw cause
    throw new BcastdError(cause.code, `cannot use ${ref} as the base: ${cause.message}`, { cause })
  })
}

/** The digest of the version that receivers most likely hold, unless a patch is out of the question. */
export function chooseBase(
  { temporary, catalog, store }: Deps,
  { digest, filename, kind, size }: Facts,
  { given, tag }: { given?: BroadcastRecord } & Pick<PublishSettings, 'tag'>,
): string | undefined {
  if (size < LEAST_PATCHED_BYTES) return undefined
  // A value's file name says nothing of it, and a temporary node holds nothing.
  const namesakes = kind === 'value' ? [] : catalog.namesLike(filename, kind)
  const isHeld = (other: BroadcastRecord) => temporary || store.holding(other.digest)?.complete
  const base = given ?? (tag === undefined ? undefined : catalog.current(tag)) ?? namesakes.find(isHeld)
  return base?.digest === digest ? undefined : base?.digest
}
