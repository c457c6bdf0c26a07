// The command line's way to the daemon. It is imported only by `start`, so no other command pays for libp2p.
import { startDaemon } from './daemon/daemon.ts'
import { tuneEngine } from './daemon/tune-engine.ts'
import { loadOrCreateSecret } from './settings/secret.ts'
import type { Settings } from './settings/settings.ts'

/** Runs a daemon until `signal` aborts or a client stops it. */
export async function serve(
  settings: Settings,
  { signal, onStarted }: { signal: AbortSignal; onStarted(this: void): Promise<void> },
): Promise<void> {
  const secret = loadOrCreateSecret(settings, process.env)
  const daemon = await startDaemon(settings, { secret })
  // Not sooner: once a flag has changed, Node compiles its own modules afresh.
  tuneEngine()
  const aborted = new Promise((resolve) => signal.addEventListener('abort', resolve))
  try {
    if (!signal.aborted) await Promise.race([aborted, onStarted().then(() => daemon.stopped)])
  } finally {
    await daemon.stop()
  }
}
