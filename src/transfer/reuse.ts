import { RangeSet } from '../base/range-set.ts'
import type { PlacedFile } from '../content/layout.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { LocalSource } from '../store/copy-blocks.ts'
import type { Content, Copy } from '../store/copy.ts'
import type { Store } from '../store/store.ts'
import type { Volume } from '../store/volume.ts'

export interface ReuseDeps {
  store: Store
  /** Copies that may hold an earlier version, likeliest first. */
  relatives(): Copy[]
  /** Gets the block hashes of these pieces into the volume, as far as peers have them. */
  learnHashes(pieces: number[]): Promise<void>
  /** Keeps a copy in memory while its blocks are read. If it is evicted meanwhile, they are fetched after all. */
  hold(copy: Copy): void
}

/** Pieces that are compared first, to see whether a file is a new version of another at all. */
const PROBES = 4

/** Which of the `missing` blocks this machine has already, and where. */
export async function planReuse(
  deps: ReuseDeps,
  { manifest, volume }: Content,
  missing: RangeSet,
): Promise<LocalSource[]> {
  const plan = samePieces(deps, volume, missing)
  const rest = missing.clone()
  for (const { blocks } of plan) rest.deleteAll(blocks)

  // Small files move about in their packed pieces, so only a large one has blocks "at the same place".
  const isLarge = ({ entry }: PlacedFile) => entry.size >= manifest.pieceSize
  const changed = new Map(
    volume.layout.files
      .filter((file) => isLarge(file) && overlaps(volume, file, rest))
      .map((file) => [file.entry.path, file]),
  )
  for (const copy of changed.size > 0 ? deps.relatives() : []) {
    const old = changed.size > 0 ? copy.contentVolume : undefined
    for (const earlier of old?.layout.files ?? []) {
      const file = changed.get(earlier.entry.path)
      if (!old || !file || earlier.address % BLOCK_SIZE !== 0) continue
      deps.hold(copy)
      const shift = (earlier.address - file.address) / BLOCK_SIZE
      const held = old.held.intersect(new RangeSet([old.layout.blocksOfFile(earlier)])).shifted(-shift)
      const candidates = held.intersect(rest).intersect(new RangeSet([volume.layout.blocksOfFile(file)]))
      const blocks = await sameBlocks(deps, volume, { from: old, blocks: candidates, shift })
      if (blocks.isEmpty) continue
      plan.push({ from: old, blocks, shift })
      changed.delete(file.entry.path)
    }
  }
  return plan
}

const overlaps = ({ layout }: Volume, file: PlacedFile, blocks: RangeSet): boolean => {
  const [start, end] = layout.blocksOfFile(file)
  return blocks.next(start) < end
}

function samePieces(deps: ReuseDeps, volume: Volume, missing: RangeSet): LocalSource[] {
  const plan: LocalSource[] = []
  for (const { piece, start, end } of volume.layout.splitByPiece(missing)) {
    const found = deps.store.copies.locate(volume.pieceId(piece))
    if (!found) continue
    deps.hold(found.copy)
    plan.push({
      from: found.volume,
      blocks: RangeSet.of(start, end),
      shift: found.start - volume.layout.blocksOfPiece(piece)[0],
    })
  }
  return plan
}

async function sameBlocks(
  deps: ReuseDeps,
  volume: Volume,
  { from, blocks, shift }: LocalSource & { from: Volume },
): Promise<RangeSet> {
  const runs = [...volume.layout.splitByPiece(blocks)]
  const compare = async (some: typeof runs) => {
    await deps.learnHashes(some.map(({ piece }) => piece))
    const same = new RangeSet()
    for (const { start, end } of some) {
      for (let block = start; block < end; block++) {
        const hash = volume.hashOfBlock(block)
        if (hash !== undefined && hash === from.hashOfBlock(block + shift)) same.add(block)
      }
    }
    return same
  }
  const step = Math.ceil(runs.length / PROBES)
  const probed = await compare(runs.filter((_, index) => index % step === 0))
  // A file that kept any whole piece is a new version, whatever the probes say.
  const [first, last] = [runs[0]?.piece ?? 0, runs.at(-1)?.piece ?? 0]
  return probed.isEmpty && last - first < runs.length ? probed : compare(runs)
}
