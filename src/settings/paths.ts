// Every command loads this file, so it stays clear of the settings parser.
import { lstatSync, mkdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { isAbsolute, join, resolve } from 'node:path'
import { BcastdError } from '../base/errors.ts'

export type Environment = Record<string, string | undefined>

/** The longest path that a Unix socket's address holds on both Linux and macOS. */
export const MAX_SOCKET_PATH_BYTES = 103

const userHome = (env: Environment): string => env.HOME || homedir()

/** Makes a path absolute. A leading `~` is expanded here because no shell does it in a file or after `=`. */
export function absolutePath(path: string, base: string, env: Environment): string {
  return resolve(base, /^~(\/|$)/.test(path) ? join(userHome(env), path.slice(1)) : path)
}

/** For absolute paths with no `.` or `..` in them. */
export const contains = (directory: string, path: string): boolean =>
  path === directory || path.startsWith(directory === '/' ? '/' : `${directory}/`)

function xdgDirectory(variable: string, fallback: string, env: Environment): string {
  const chosen = env[variable]
  return join(chosen && isAbsolute(chosen) ? chosen : join(userHome(env), fallback), 'bcastd')
}

export function findHome(flag?: string, env: Environment = process.env): string {
  const chosen = flag || env.BCASTD_HOME
  return chosen ? absolutePath(chosen, '.', env) : xdgDirectory('XDG_DATA_HOME', '.local/share', env)
}

export const defaultSecretFile = (env: Environment): string =>
  join(xdgDirectory('XDG_CONFIG_HOME', '.config', env), 'secret')

/** In the home, or in a private directory with a short path if the home is too deep for a socket's address. */
export function controlSocket(home: string): string {
  const inHome = join(home, 'control.sock')
  if (Buffer.byteLength(inHome) <= MAX_SOCKET_PATH_BYTES) return inHome
  // Loaded only here: it would add a few milliseconds to every command.
  const { createHash } = process.getBuiltinModule('node:crypto')
  return join(shortPrivateDirectory(), `${createHash('sha256').update(home).digest('hex').slice(0, 32)}.sock`)
}

/** Not under TMPDIR, which may itself be deep, and may differ between the daemon and its clients. */
function shortPrivateDirectory(): string {
  const uid = process.getuid!()
  const directory = `/tmp/bcastd-${uid}`
  mkdirSync(directory, { recursive: true, mode: 0o700 })
  const found = lstatSync(directory)
  if (found.isDirectory() && found.uid === uid && (found.mode & 0o077) === 0) return directory
  throw new BcastdError(
    'path',
    `${directory} is not private to this user: remove it, or use a home with a shorter path`,
  )
}

/** The socket that a client talks to. What the caller names wins over the environment. */
export function socketFor(given: { home?: string; socket?: string }, env: Environment = process.env): string {
  const socket = given.socket || (given.home ? undefined : env.BCASTD_SOCKET)
  return socket ? absolutePath(socket, '.', env) : controlSocket(findHome(given.home, env))
}
