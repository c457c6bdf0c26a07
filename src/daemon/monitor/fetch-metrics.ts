import { Counter, Histogram, type Registry } from 'prom-client'
import type { Services } from '../services.ts'

const BUCKETS = [0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000]

export function addFetchMetrics(registry: Registry, { readers, transfers }: Pick<Services, 'readers' | 'transfers'>) {
  const registers = [registry]
  const durations = new Histogram({
    name: 'bcastd_fetch_duration_seconds',
    help: 'How long the fetches took that brought content to this node.',
    buckets: BUCKETS,
    registers,
  })
  transfers.on('fetched', (ms) => durations.observe(ms / 1000))

  const failures = new Counter({
    name: 'bcastd_fetch_failures_total',
    help: 'Fetches and reads that failed.',
    labelNames: ['code'],
    registers,
  })
  // Prometheus sees no increase in a series that begins at 1.
  for (const code of ['unreachable', 'no-space', 'failed']) failures.inc({ code }, 0)
  readers.on('failed', ({ code }) => failures.inc({ code }))
}
