import { messageOf } from '../../content/errors.ts'
import type { Copy } from '../../store/copy.ts'
import type { Store } from '../../store/store.ts'
import type { Wanted } from './job.ts'
import type { Lease } from './lease.ts'

export interface Verdict {
  checkedBytes: number
  damaged: (number | 'manifest')[]
  repaired: boolean
  error?: string
}

/** Hashes what is held of a broadcast, and fetches again what is damaged, or missing from a pinned copy. */
export async function verify(
  { store, open }: { store: Store; open: () => Promise<Lease> },
  broadcast: Wanted,
  signal: AbortSignal,
): Promise<Verdict> {
  const damaged = new Set<number | 'manifest'>()
  let checkedBytes = 0
  const { copy, release } = store.copies.lease(broadcast)
  let lease: Lease | undefined
  try {
    if (await hasLostManifest(copy, signal)) damaged.add('manifest')
    lease = await open()
    const whole = copy.complete || (copy.pins.size > 0 && !isPinnedInPart(copy))
    const blocks = whole ? lease.layout.allBlocks : copy.holdings.held.clone()
    checkedBytes = copy.holdings.heldBytes
    await copy.contentVolume?.check(blocks, { signal })
    for (const { piece } of lease.layout.splitByPiece(blocks.minus(copy.holdings.held))) damaged.add(piece)
    await lease.fetch({ blocks: whole ? undefined : blocks, check: 'none', durable: true, signal })
    return { checkedBytes, damaged: [...damaged], repaired: damaged.size > 0 }
  } catch (error) {
    signal.throwIfAborted()
    return { checkedBytes, damaged: [...damaged], repaired: false, error: messageOf(error) }
  } finally {
    lease?.release()
    release()
  }
}

/** `path --only` pins a copy of which the rest was never wanted. */
const isPinnedInPart = ({ pins }: Copy): boolean => pins.size === 1 && pins.has('path')

async function hasLostManifest({ manifestVolume, size }: Copy, signal: AbortSignal): Promise<boolean> {
  const { layout, held } = manifestVolume
  await manifestVolume.check(layout.allBlocks, { signal })
  return size !== undefined && !held.covers(0, layout.blockCount)
}
