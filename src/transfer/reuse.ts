import { RangeSet } from '../base/range-set.ts'
import type { Scope } from '../base/scope.ts'
import type { PlacedFile } from '../content/layout.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { Kind } from '../content/manifest.ts'
import { rawToText } from '../content/raw-path.ts'
import type { Mesh } from '../mesh/mesh.ts'
import type { Content, Copy } from '../store/copy.ts'
import type { Store } from '../store/store.ts'
import type { LocalSource, Volume } from '../store/volume.ts'
import { PeerHashes } from './peer-hashes.ts'
import type { Wanted } from './subject.ts'

export interface ReuseDeps {
  store: Store
  mesh: Mesh
  /** The live broadcasts of that file name and kind, newest first. */
  namesLike(filename: string, kind: Kind): Wanted[]
}

/** How many earlier copies are searched for blocks, among those of the same name and those of about the same size. */
const RELATIVES = 2
/** Pieces that are compared first, to see whether a file is a new version of another at all. */
const PROBES = 4

/**
 * Which of the `missing` blocks this machine has already, and where. Their copies stay in memory until `scope` ends.
 * If one is evicted meanwhile, its blocks are fetched after all.
 */
export async function planReuse(
  deps: ReuseDeps,
  { broadcast, copy: own, content, scope }: { broadcast: Wanted; copy: Copy; content: Content; scope: Scope },
  missing: RangeSet,
): Promise<LocalSource[]> {
  const { manifest, volume } = content
  const peerHashes = new PeerHashes({ mesh: deps.mesh, volume }, broadcast.publisher)
  const learnHashes = (pieces: number[]) => peerHashes.learn(pieces, scope.signal)
  const retained = new Set<Copy>()
  const hold = (copy: Copy) => {
    if (!retained.has(copy)) scope.defer(copy.retain())
    retained.add(copy)
  }
  const plan = samePieces(deps.store, volume, missing, hold)
  const rest = missing.clone()
  for (const { blocks } of plan) rest.deleteAll(blocks)

  // Small files move about in their packed pieces, so only a large one has blocks "at the same place".
  const isLarge = ({ entry }: PlacedFile) => entry.size >= manifest.pieceSize
  const changed = new Map(
    volume.layout.files
      .filter((file) => isLarge(file) && overlaps(volume, file, rest))
      .map((file) => [file.entry.path, file]),
  )
  for (const copy of changed.size > 0 ? relativesOf(deps, own, content) : []) {
    const old = changed.size > 0 ? copy.contentVolume : undefined
    for (const earlier of old?.layout.files ?? []) {
      const file = changed.get(earlier.entry.path)
      if (!old || !file || earlier.address % BLOCK_SIZE !== 0) continue
      hold(copy)
      const shift = (earlier.address - file.address) / BLOCK_SIZE
      const held = old.holdings.written.intersect(new RangeSet([old.layout.blocksOfFile(earlier)])).shifted(-shift)
      const candidates = held.intersect(rest).intersect(new RangeSet([volume.layout.blocksOfFile(file)]))
      const blocks = await sameBlocks(learnHashes, volume, { from: old, blocks: candidates, shift })
      if (blocks.isEmpty) continue
      plan.push({ from: old.tree, blocks, shift })
      changed.delete(file.entry.path)
    }
  }
  return plan
}

const overlaps = ({ layout }: Volume, file: PlacedFile, blocks: RangeSet): boolean => {
  const [start, end] = layout.blocksOfFile(file)
  return blocks.next(start) < end
}

/** Versions of one thing tend to share a name, and failing that a size. Likeliest first. */
function relativesOf(deps: ReuseDeps, copy: Copy, { manifest, volume }: Content): Copy[] {
  const { copies } = deps.store
  const usable = (other?: Copy): other is Copy => other !== undefined && other !== copy && other.holdings.heldBytes > 0
  const sameName = deps.namesLike(rawToText(manifest.name), manifest.kind).map(({ digest }) => copies.get(digest))
  const sameSize = [...copies.all()].filter(({ size = 0 }) => Math.abs(size - volume.layout.size) <= size / 10)
  sameSize.sort((a, b) => b.lastUse - a.lastUse)
  return [...new Set([sameName, sameSize].flatMap((group) => group.filter(usable).slice(0, RELATIVES)))]
}

function samePieces(store: Store, volume: Volume, missing: RangeSet, hold: (copy: Copy) => unknown): LocalSource[] {
  const plan: LocalSource[] = []
  for (const { piece, start, end } of volume.layout.splitByPiece(missing)) {
    const found = store.copies.locate(volume.pieceId(piece))
    if (!found) continue
    hold(found.copy)
    plan.push({
      from: found.volume.tree,
      blocks: RangeSet.of(start, end),
      shift: found.start - volume.layout.blocksOfPiece(piece)[0],
    })
  }
  return plan
}

async function sameBlocks(
  learnHashes: (pieces: number[]) => Promise<void>,
  volume: Volume,
  { from, blocks, shift }: Omit<LocalSource, 'from'> & { from: Volume },
): Promise<RangeSet> {
  const runs = [...volume.layout.splitByPiece(blocks)]
  const compare = async (some: typeof runs) => {
    await learnHashes(some.map(({ piece }) => piece))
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
