import { dirname, join } from 'node:path'
import { BcastdError } from '../base/errors.ts'
import { DEFAULT_PIECE_SIZE, MIB } from '../content/limits.ts'
import { environmentLayer, fileLayer, givenLayer } from './layers.ts'
import {
  absolutePath,
  contains,
  controlSocket,
  defaultSecretFile,
  type Environment,
  findHome,
  MAX_SOCKET_PATH_BYTES,
} from './paths.ts'
import type { Layer, WrittenSettings } from './schema.ts'
import type { Settings } from './settings.ts'
import { parseDuration } from './units.ts'

/** Shaped like the settings file. `config` names that file; the default is config.toml in the home. */
export type SettingsInput = WrittenSettings & { home?: string; config?: string }

/** Each key comes from the first of these that has it: `given`, the environment, the file, the default. */
export function loadSettings(given: SettingsInput = {}, env: Environment = process.env): Settings {
  const { home: givenHome, config: givenConfig, ...written } = given
  const home = findHome(givenHome, env)
  const config = givenConfig || env.BCASTD_CONFIG
  const file = config ? absolutePath(config, '.', env) : join(home, 'config.toml')
  const layers = [givenLayer(written, env), environmentLayer(env), fileLayer(file, { required: Boolean(config) }, env)]
  const first = <Value>(pick: (layer: Layer) => Value) => layers.map(pick).find((value) => value !== undefined)

  const storeDir = first((layer) => layer.store?.dir) ?? join(home, 'store')
  const settings: Settings = {
    home,
    secretFile: first((layer) => layer.secret_file) ?? defaultSecretFile(env),
    bootstrap: first((layer) => layer.bootstrap) ?? [],
    listen: first((layer) => (layer.listen?.length ? layer.listen : undefined)),
    announce: first((layer) => layer.announce) ?? [],
    pieceSize: first((layer) => layer.piece_size) ?? DEFAULT_PIECE_SIZE,
    stallTimeoutMs: first((layer) => layer.stall_timeout) ?? parseDuration('30s'),
    zone: first((layer) => layer.zone) || undefined,
    labels: first((layer) => layer.labels) ?? {},
    follow: (first((layer) => layer.follow) ?? []).map(({ timeout, ...entry }) => ({
      ...entry,
      timeoutMs: timeout ?? parseDuration('10m'),
    })),
    store: {
      dir: storeDir,
      maxSize: first((layer) => layer.store?.max_size) ?? Infinity,
      cacheSize: first((layer) => layer.store?.cache_size) ?? 32 * MIB,
    },
    limit: {
      upload: first((layer) => layer.limit?.upload) ?? Infinity,
      download: first((layer) => layer.limit?.download) ?? Infinity,
    },
    threads: first((layer) => layer.threads) ?? 'auto',
    lane: { enabled: first((layer) => layer.lane?.enabled) ?? true, port: first((layer) => layer.lane?.port) ?? 0 },
    dht: { recordLifetimeMs: first((layer) => layer.dht?.record_lifetime) ?? parseDuration('24h') },
    socket: {
      control: controlSocket(home),
      // In the store, so that one mount gives a container both.
      shared: first((layer) => layer.socket?.path) ?? join(storeDir, 'shared.sock'),
      groupId: first((layer) => layer.socket?.group),
    },
    http: {
      listen: first((layer) => layer.http?.listen) || undefined,
      hookOutput: first((layer) => layer.http?.hook_output) ?? 'owner',
    },
    log: { level: first((layer) => layer.log?.level) ?? 'info' },
  }
  const problem = sharingProblem(settings) ?? followProblem(settings)
  if (problem) throw new BcastdError('usage', problem)
  return settings
}

/** What a group may enter, or a container mounts, must not lead to the node's identity or the secret. */
function sharingProblem({ home, secretFile, store, socket }: Settings): string | undefined {
  if (socket.groupId === undefined) return undefined
  if (contains(home, store.dir) || contains(store.dir, home) || contains(store.dir, secretFile)) {
    return `socket.group opens the store to other users: set store.dir to a directory apart from ${home} and the secret`
  }
  if (contains(home, socket.shared) || dirname(socket.shared) === dirname(secretFile)) {
    return `socket.group opens a socket to other users: set socket.path to a place apart from ${home} and the secret`
  }
  if (Buffer.byteLength(socket.shared) > MAX_SOCKET_PATH_BYTES) {
    return `${socket.shared} is too long for a socket: set socket.path to at most ${MAX_SOCKET_PATH_BYTES} bytes`
  }
  return undefined
}

function followProblem({ follow }: Settings): string | undefined {
  const links = follow.flatMap(({ link }) => link ?? [])
  const repeated = links.find((link, index) => links.indexOf(link) !== index)
  return repeated && `two follow entries flip the same link, ${repeated}: give each its own`
}
