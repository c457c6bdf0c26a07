import { Counter, Gauge, Registry } from 'prom-client'
import { VERSION } from '../../base/version.ts'
import type { Services } from '../services.ts'
import { addFetchMetrics } from './fetch-metrics.ts'
import { addFollowMetrics } from './follow-metrics.ts'

type Deps = Pick<Services, 'settings' | 'mesh' | 'catalog' | 'store' | 'transfers' | 'readers' | 'following'>

/** Nearly every figure is read when it is scraped, so metrics cost next to nothing in between. */
export function createMetrics(deps: Deps): Registry {
  const { mesh, catalog, store, transfers, following, settings } = deps
  // Not the global registry, which may belong to the program that embeds this node.
  const registry = new Registry()
  const registers = [registry]
  const gauge = (name: string, help: string, read: () => number | boolean | Promise<number>) =>
    new Gauge({
      name,
      help,
      registers,
      async collect() {
        this.set(Number(await read()))
      },
    })
  const counter = (name: string, help: string, read: () => number) =>
    new Counter({
      name,
      help,
      registers,
      collect() {
        this.reset()
        this.inc(read())
      },
    })
  const count = (test: (digest: string) => unknown) => store.digests().filter(test).length
  const cpuSeconds = ({ user, system } = process.cpuUsage()) => (user + system) / 1e6

  new Gauge({ name: 'bcastd_info', help: 'Always 1.', labelNames: ['version'], registers }).set({ version: VERSION }, 1)
  gauge('bcastd_ready', 'Whether the node has joined its cluster.', () => catalog.ready)
  gauge('bcastd_peers', 'Connected members.', () => mesh.peers().length)
  gauge('bcastd_broadcasts', 'Live broadcasts in the cluster.', () => catalog.list().length)
  gauge('bcastd_copies', 'Whole copies on this node.', () => count((digest) => store.holding(digest)?.complete))
  gauge('bcastd_pinned_copies', 'Pinned copies on this node.', () => count((digest) => store.holding(digest)?.pins[0]))
  gauge('bcastd_fetches', 'Broadcasts being fetched.', () => count((digest) => transfers.progress(digest)))
  gauge('bcastd_follows_behind', 'Followed tags whose current version is not ready.', () => following.behind())
  gauge('bcastd_store_bytes', 'Bytes in the store.', () => store.usedBytes)
  gauge('bcastd_store_quota_bytes', 'The quota of the store.', () => settings.store.maxSize)
  gauge('bcastd_unannounced_records', 'Provider records that have yet to go out.', () => mesh.providers.backlog)
  counter('bcastd_sent_bytes_total', 'Piece traffic sent, as on the wire.', () => transfers.sentBytes)
  counter('bcastd_received_bytes_total', 'Piece traffic received, as on the wire.', () => transfers.receivedBytes)
  counter('bcastd_patch_bytes_total', 'Patches fetched.', () => transfers.patched.patchBytes)
  counter(
    'bcastd_patch_saved_bytes_total',
    'Rebuilt from patches, less their size.',
    () => transfers.patched.savedBytes,
  )
  counter('process_cpu_seconds_total', 'CPU time used.', cpuSeconds)
  gauge('process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss())
  addFetchMetrics(registry, deps)
  addFollowMetrics(registry, deps)
  return registry
}
