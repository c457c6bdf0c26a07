import { BcastdError } from '../base/errors.ts'
import type { Cluster } from '../client/cluster.ts'
import { createNode } from '../embedded.ts'
import { loadSettings, type SettingsInput } from '../settings/load.ts'
import { formatSecret, loadSecret } from '../settings/secret.ts'
import type { Interrupts } from './interrupts.ts'
import { waitUntilReady } from './wait-until-ready.ts'

const JOIN_WAIT_MS = 5000

/** Takes from the user's settings only how to talk to the cluster. Their store and home may belong to a daemon. */
export async function joinTemporarily(
  given: SettingsInput,
  { wait = 0, interrupts }: { wait?: number; interrupts: Interrupts },
): Promise<Cluster> {
  const settings = loadSettings(given)
  const secret = formatSecret(loadSecret(settings, process.env))
  const { signal } = interrupts
  interrupts.catchSignals()
  const cluster = await createNode({
    temporary: true,
    secret,
    bootstrap: settings.bootstrap,
    piece_size: settings.pieceSize,
    stall_timeout: `${settings.stallTimeoutMs}ms`,
    zone: settings.zone,
    limit: { upload: String(settings.limit.upload), download: String(settings.limit.download) },
    lane: { enabled: settings.lane.enabled },
    log: { level: settings.log.level === 'debug' ? 'debug' : 'silent' },
  })
  try {
    const { ready, waitingFor } = await waitUntilReady(cluster, { waitMs: Math.max(wait, JOIN_WAIT_MS), signal })
    if (ready) return cluster
    throw new BcastdError('unreachable', `could not join: ${waitingFor ?? 'no member has answered'}`)
  } catch (error) {
    await cluster.close()
    throw error
  }
}
