import type { KeyDetector } from '../settings/key-detector.ts'
import { advertiseHoldings } from './advertising.ts'
import { Following } from './fleet/following.ts'
import { Prefetches } from './fleet/prefetches.ts'
import { Pushes } from './fleet/pushes.ts'
import { Rollouts } from './fleet/rollouts.ts'
import { Lifetimes } from './lifecycle/lifetimes.ts'
import { Needs } from './lifecycle/needs.ts'
import { Sweeper } from './lifecycle/sweeper.ts'
import { Unpersisting } from './lifecycle/unpersisting.ts'
import type { Parts } from './parts.ts'
import { Publishing } from './publish/publishing.ts'
import { Replicas } from './publish/replicas.ts'
import { Readers } from './read/readers.ts'

export type Services = ReturnType<typeof createServices>

/** The parts, and all that the daemon does with them. */
export function createServices(parts: Parts, keyDetector: KeyDetector) {
  const readers = new Readers(parts)
  const sweeper = new Sweeper(parts)
  const unpersisting = new Unpersisting(parts)
  const prefetches = new Prefetches({ ...parts, readers })
  const following = new Following({ ...parts, readers })
  const lifetimes = new Lifetimes({ ...parts, needs: new Needs({ ...parts, following }) })
  const rollouts = new Rollouts({ ...parts, readers, following })
  const pushes = new Pushes({ ...parts, readers, following, prefetches, rollouts })
  const replicas = new Replicas({ ...parts, prefetches, lifetimes })
  const publishing = new Publishing({ ...parts, sweeper, lifetimes, replicas })
  return { ...parts, keyDetector, readers, sweeper, lifetimes, unpersisting, following, rollouts, pushes, publishing }
}

/** Goes on the network, and begins the background work. */
export async function startServices(services: Services): Promise<void> {
  const { mesh, transfers, lifetimes, sweeper, following, shutdown, temporary } = services
  if (!temporary) advertiseHoldings(services)
  await lifetimes.start()
  shutdown.defer('lifetimes', () => lifetimes.stop())
  await mesh.start(await transfers.start())
  sweeper.start()
  if (!temporary) await following.start()
}
