import { setTimeout as sleep } from 'node:timers/promises'
import type { Status } from '../api/types.ts'
import type { Cluster } from '../client/cluster.ts'

const POLL_MS = 25

/** The first status that is ready, or the last one if the time runs out. */
export async function waitUntilReady(
  cluster: Cluster,
  { waitMs, signal }: { waitMs: number; signal: AbortSignal },
): Promise<Status> {
  const deadline = performance.now() + waitMs
  for (;;) {
    const status = await cluster.status({ signal })
    if (status.ready || performance.now() >= deadline) return status
    await sleep(POLL_MS, undefined, { signal })
  }
}
