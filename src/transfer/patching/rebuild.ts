import { RangeSet } from '../../base/range-set.ts'
import { MIB } from '../../content/limits.ts'
import { PatchIndex } from '../../patches/patch-index.ts'
import type { Patcher } from '../../patches/patcher.ts'
import type { Version } from '../../patches/version.ts'
import type { Content } from '../../store/copy.ts'
import type { Volume } from '../../store/volume.ts'
import type { IncomingPatch } from './incoming-patch.ts'

/** One for each thread to work on, and the next at hand. */
const PIECES_AT_ONCE = 2
/** A damaged base spoils some pieces, and a wrong patch all. It gives up once the wrong ones lead by this much. */
const MOST_WASTED_BYTES = 64 * MIB

export const versionOf = ({ manifest, tree }: Content): Version => ({ manifest, root: tree.folder.absolute(tree.root) })

export interface Rebuilding {
  patchers: Patcher[]
  base: Content
  /** Oldest first. */
  patches: IncomingPatch[]
  volume: Volume
  pieces: number[]
  onRebuilt: (bytes: number) => void
}

/** Rebuilds what it can of some pieces, each as soon as its part of the last patch is here. */
export async function rebuild({ patchers, base, patches, volume, pieces, onRebuilt }: Rebuilding): Promise<void> {
  const { layout } = volume
  const last = patches.at(-1)!
  await Promise.all(patches.slice(0, -1).map(({ whole }) => whole))
  const index = await PatchIndex.read((start, end) => last.read(start, end))
  for (const patcher of patchers) patcher.open({ base: versionOf(base), patches: patches.map(({ path }) => path) })

  let wastedBytes = 0
  const rebuildPiece = async (patcher: Patcher, piece: number) => {
    const range = layout.blocksOfPiece(piece)
    if (!index.covered.covers(...range) || volume.held.covers(...range)) return
    await last.until(...index.bytesFor(range))
    const hashes = await patcher.rebuild(range[0], volume.runOf(range))
    const blocks = new RangeSet([range]).deleteAll(volume.held)
    if (hashes && volume.learnHashes(piece, hashes)) {
      volume.assumeWritten(blocks)
      wastedBytes -= layout.sizeOfPiece(piece)
      onRebuilt(layout.sizeOfBlocks(blocks))
    } else if ((wastedBytes += layout.sizeOfPiece(piece)) > MOST_WASTED_BYTES) {
      throw new Error('what it rebuilds does not match, so the patch is wrong or the base is damaged')
    }
  }
  const queue = pieces.values()
  const work = async (patcher: Patcher) => {
    for (const piece of queue) await rebuildPiece(patcher, piece)
  }
  await Promise.all(Array.from({ length: PIECES_AT_ONCE }, () => patchers.map(work)).flat())
}
