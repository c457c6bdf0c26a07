// Wires a node together. parts.ts opens what holds its state, services.ts builds what acts on that, and `Shutdown` ends both.
// - control/ and monitor/ turn HTTP requests into calls of the services.
// - publish/ and read/ own a publish or a fetch while a client waits for it.
// - lifecycle/ decides when pins, copies and names end.
// - fleet/ owns what a node does for the cluster's sake: pushes, rollouts and the tags that it follows.
import type { Logger } from 'pino'
import { fingerprintsIn, KeyDetector } from '../settings/key-detector.ts'
import { formatSecret } from '../settings/secret.ts'
import type { Settings } from '../settings/settings.ts'
import { serveControl } from './control/serve.ts'
import { openHome } from './home.ts'
import { createLog } from './log.ts'
import { openParts } from './parts.ts'
import { createServices, startServices } from './services.ts'
import { Shutdown } from './shutdown.ts'

export interface Daemon {
  stop(): Promise<void>
  /** Settles once it has stopped, whoever asked it to. */
  stopped: Promise<void>
}

export interface DaemonOptions {
  secret: Uint8Array
  /** A node that only dials out, and is never a keeper or a replica. */
  temporary?: boolean
  log?: Logger
}

/** Resolves once the control socket answers. If it fails, nothing is left running. */
export async function startDaemon(settings: Settings, options: DaemonOptions): Promise<Daemon> {
  const { secret, temporary = false, log = createLog(settings.log.level) } = options
  const shutdown = new Shutdown(log)
  try {
    const db = await openHome(settings)
    shutdown.defer('database', () => db.close())
    const parts = await openParts({ db, log, shutdown }, { settings, secret, temporary })
    const services = createServices(parts, new KeyDetector(fingerprintsIn(formatSecret(secret))))
    await startServices(services)
    if (settings.http.listen) {
      // Loaded only when it is on, which saves every other daemon its memory and start-up time.
      const { serveMonitor } = await import('./monitor/serve.ts')
      await serveMonitor(services, settings.http.listen)
    }
    await serveControl(services)
    log.info({ peerId: parts.mesh.id, addresses: parts.mesh.addresses }, 'started')
  } catch (error) {
    await shutdown.run()
    throw error
  }
  return { stop: () => shutdown.run(), stopped: shutdown.finished.then(() => log.info('stopped')) }
}
