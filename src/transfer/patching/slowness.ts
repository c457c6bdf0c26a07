import type { RangeSet } from '../../base/range-set.ts'
import { Scope } from '../../base/scope.ts'
import type { Volume } from '../../store/volume.ts'

/** Every block that comes meanwhile is one that the patch would have given too. */
const LEAST_MEASURED_MS = 400

export interface Probe {
  volume: Volume
  download: (scope: Scope) => Promise<void>
  isSlow: (bytesPerSecond: number) => boolean
  signal: AbortSignal
}

/** Downloads until that is done, or has proved slow. Then it stops, and gives the rate. */
export async function downloadUnlessSlow({ volume, download, isSlow, signal }: Probe): Promise<number | undefined> {
  using scope = new Scope([signal])
  let slowRate: number | undefined
  // From the first blocks on, since finding a source says nothing of the link.
  let since: { at: number; bytes: number } | undefined
  const onHeld = (blocks: RangeSet, isFetched: boolean) => {
    if (!isFetched || scope.signal.aborted) return
    if (!since) return void (since = { at: performance.now(), bytes: 0 })
    since.bytes += volume.layout.sizeOfBlocks(blocks)
    const ms = performance.now() - since.at
    const rate = (1000 * since.bytes) / ms
    if (ms < LEAST_MEASURED_MS || !isSlow(rate)) return
    slowRate = rate
    // Not in the middle of the volume's report.
    queueMicrotask(() => scope.abort())
  }
  volume.on('held', onHeld)
  scope.defer(() => volume.off('held', onHeld))
  await download(scope).catch((error: unknown) => {
    if (slowRate === undefined) throw error
  })
  return slowRate
}
