import { messageOf } from '../base/errors.ts'
import { STRAYS } from '../blocks/copy-folder.ts'
import { rawToText } from '../content/raw-path.ts'
import { type Copy, isPathPin } from '../store/copy.ts'
import type { Store } from '../store/store.ts'
import { selectionsOf } from '../store/views.ts'
import type { Lease } from './lease.ts'
import type { Wanted } from './subject.ts'

export interface Verdict {
  checkedBytes: number
  damaged: (number | 'manifest')[]
  /** Where what was added to its tree has been moved to. */
  strays: string[]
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
  await store.checkInPlace()
  const { copy, release } = store.copies.lease(broadcast)
  const straysBefore = copy.folder.list(STRAYS).length
  const verdict = () => {
    const strays = copy.folder.list(STRAYS).map((name) => rawToText(copy.folder.absolute(`${STRAYS}/${name}`)))
    return { checkedBytes, damaged: [...damaged], strays, repaired: damaged.size > 0 || strays.length > straysBefore }
  }
  let lease: Lease | undefined
  try {
    if (await hasLostManifest(copy, signal)) damaged.add('manifest')
    lease = await open()
    const { files, manifest, volume } = copy.content()!
    checkedBytes = copy.holdings.heldBytes
    const lost = await files.scan(manifest.entries, { all: true, signal })
    // `path --only` pins a copy of which the rest was never wanted.
    const whole = copy.wasComplete || copy.complete || [...copy.pins].some((pin) => !isPathPin(pin))
    const selections = selectionsOf(copy, manifest)
    const wanted = whole ? volume.layout.allBlocks : lost.addAll(volume.layout.blocksOfEntries(selections.flat()))
    for (const { piece } of volume.layout.splitByPiece(wanted.minus(volume.held))) damaged.add(piece)
    await lease.fetch({ blocks: whole ? undefined : wanted, signal })
    for (const entries of selections) {
      await lease.fetch({ entries, signal })
      await lease.placeOf(entries)
    }
    await copy.countExtras()
    await store.copies.save(copy)
    return verdict()
  } catch (error) {
    signal.throwIfAborted()
    return { ...verdict(), repaired: false, error: messageOf(error) }
  } finally {
    lease?.release()
    release()
  }
}

async function hasLostManifest(copy: Copy, signal: AbortSignal): Promise<boolean> {
  copy.recheckManifest()
  const { manifestVolume, size } = copy
  const { layout, held } = manifestVolume
  await manifestVolume.check(layout.allBlocks, { signal })
  return size !== undefined && !held.covers(0, layout.blockCount)
}
