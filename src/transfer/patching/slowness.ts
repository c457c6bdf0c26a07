import { RangeSet } from '../../base/range-set.ts'
import { Scope } from '../../base/scope.ts'
import type { Volume } from '../../store/volume.ts'

/** Every block that comes meanwhile is one that the patch would have given too. */
const LEAST_MEASURED_MS = 400
/** These are asked for by themselves, since much of a long request arrives even after it has been cancelled. */
const FIRST_BLOCKS = 64

export interface Probe {
  volume: Volume
  blocks: RangeSet
  download: (blocks: RangeSet, scope: Scope) => Promise<void>
  isSlow: (bytesPerSecond: number) => boolean
  signal: AbortSignal
}

/** Downloads until that is done, or has proved slow. Then it stops, and gives the rate. */
export async function downloadUnlessSlow(probe: Probe): Promise<number | undefined> {
  const missing = probe.blocks.minus(probe.volume.held)
  if (missing.isEmpty) return undefined
  const first = missing.intersect(RangeSet.of(missing.next(), missing.next() + FIRST_BLOCKS))
  // A large download takes longer to get going, which says nothing of the link.
  return (await measure({ ...probe, blocks: first }, performance.now())) ?? measure(probe)
}

/** Without `began`, the clock starts with the first blocks. */
async function measure(
  { volume, blocks, download, isSlow, signal }: Probe,
  began?: number,
): Promise<number | undefined> {
  using scope = new Scope([signal])
  let slowRate: number | undefined
  let bytes = 0
  const onHeld = (gained: RangeSet, isFetched: boolean) => {
    if (!isFetched || slowRate !== undefined) return
    if (began === undefined) return void (began = performance.now())
    bytes += volume.layout.sizeOfBlocks(gained)
    const ms = performance.now() - began
    if (ms < LEAST_MEASURED_MS || !isSlow((1000 * bytes) / ms)) return
    slowRate = (1000 * bytes) / ms
    // Not in the middle of the volume's report.
    queueMicrotask(() => scope.abort())
  }
  volume.on('held', onHeld)
  scope.defer(() => volume.off('held', onHeld))
  await download(blocks, scope).catch((error: unknown) => {
    if (slowRate === undefined) throw error
  })
  return slowRate
}
