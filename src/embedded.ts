import { tmpdir } from 'node:os'
import { resolve } from 'node:path'
import { BcastdError } from './base/errors.ts'
import { Cluster } from './client/cluster.ts'
import { Connection } from './client/connection.ts'
import type { ConnectOptions } from './client/options.ts'
import type { WorkDirectory } from './client/work-directory.ts'
import { rawFromText, rawToText } from './content/raw-path.ts'
import type { Environment } from './settings/paths.ts'

/** Bytes or bytes per second, or text such as `'4MiB'` and `'100Mbit'`. */
type Amount = number | string

/** The keys of the settings file, and a few more. What is left out comes from the environment, then from that file. */
export interface NodeOptions extends Pick<ConnectOptions, 'cacheSize'> {
  /** Default: a temporary directory, which `close` removes, or else the next such node. */
  home?: string
  /** The settings file. Default: config.toml in the home. */
  config?: string
  /** 64 hex digits. Default: `BCASTD_SECRET`, else the secret's file. */
  secret?: string
  /** Only dial out, and never be a keeper or a replica, so that the cluster does not miss this node when it goes. */
  temporary?: boolean
  secret_file?: string
  bootstrap?: string | string[]
  listen?: string | string[]
  announce?: string | string[]
  piece_size?: Amount
  stall_timeout?: string
  threads?: number | 'auto'
  zone?: string
  labels?: Record<string, string>
  follow?: { tag: string; link?: string; exec?: string | string[] }[]
  store?: { dir?: string; max_size?: Amount; cache_size?: Amount }
  limit?: { upload?: Amount; download?: Amount }
  lane?: { enabled?: boolean; port?: number }
  dht?: { record_lifetime?: string }
  socket?: { group?: string | number; path?: string }
  http?: { listen?: string }
  /** Default: `warn`, since the log shares the program's standard error. */
  log?: { level?: 'debug' | 'info' | 'warn' | 'error' | 'silent' }
}

/** Runs a node inside this process, until the result is closed. */
export async function createNode({ cacheSize, ...options }: NodeOptions = {}): Promise<Cluster> {
  const temporaryHome = options.home ? undefined : await makeTemporaryHome()
  const home = temporaryHome ? rawToText(temporaryHome.path) : options.home
  let node: Awaited<ReturnType<typeof startNode>> | undefined
  const release = async () => {
    await using _removedAfterwards = temporaryHome
    await node?.daemon.stop()
  }
  try {
    node = await startNode({ ...options, home }, options.home ? process.env : withoutDaemonPlaces(process.env))
    const stopped = (cause: unknown) => new BcastdError('no-daemon', 'the embedded node has stopped', { cause })
    return new Cluster({ connection: new Connection(node.socket, stopped), release }, { cacheSize })
  } catch (error) {
    await release()
    throw error
  }
}

async function makeTemporaryHome(): Promise<WorkDirectory> {
  const { WorkDirectory } = await import('./client/work-directory.ts')
  const home = new WorkDirectory(rawFromText(resolve(tmpdir())), { prefix: 'bcastd-node-', mode: 0o700 })
  await home.removeAbandoned()
  return home
}

/** These belong to the machine's daemon. A node with a temporary home must not take over its store, links or ports. */
function withoutDaemonPlaces(env: Environment): Environment {
  const isPlace = /^BCASTD_(CONFIG|STORE_DIR|SOCKET_\w+|FOLLOW|HTTP_LISTEN|LANE_PORT)$/
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isPlace.test(name)))
}

/** The imports are here so that a program that only connects never loads libp2p. */
async function startNode(
  { secret: secretText, temporary, ...given }: Omit<NodeOptions, 'cacheSize'>,
  env: Environment,
) {
  const [{ loadSettings }, { loadOrCreateSecret, parseSecret }, { startDaemon }] = await Promise.all([
    import('./settings/load.ts'),
    import('./settings/secret.ts'),
    import('./daemon/daemon.ts'),
  ])
  const settings = loadSettings(given, { BCASTD_LOG_LEVEL: 'warn', ...env })
  const secret = secretText === undefined ? loadOrCreateSecret(settings, env) : parseSecret(secretText)
  return { daemon: await startDaemon(settings, { secret, temporary }), socket: settings.socket.control }
}
