import { type BigIntStats, constants, existsSync, readdirSync, readSync, statSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import type { Status } from '../../api/types.ts'
import { fsPath, type RawPath, rawFromText, rawToBytes } from '../../content/raw-path.ts'
import { fingerprintsIn, KeyDetector, MAX_KEY_FILE_SIZE, mayBeKeyFile } from '../../settings/key-detector.ts'
import { absolutePath, defaultSecretFile, findHome } from '../../settings/paths.ts'
import { attempt, below, withFile } from '../disk.ts'

const identityOf = ({ dev, ino }: BigIntStats): string => `${dev}:${ino}`

/**
 * Nodes' homes and secrets. They are known by inode, so no link, hard link or bind mount leads round them. A secret or
 * a key is also known by its content, since the daemon may have been given only a copy, or a variable.
 */
export class PrivatePaths {
  readonly #identities = new Set<string>()
  readonly #keys: KeyDetector
  readonly #buffer = Buffer.alloc(MAX_KEY_FILE_SIZE)

  /** A temporary node has a home and a secret of its own, so this user's are added to what the daemon names. */
  constructor(daemon: Pick<Status, 'privatePaths' | 'secretFingerprints'>, env = process.env) {
    const secretFiles = [defaultSecretFile(env)]
    if (env.BCASTD_SECRET_FILE) secretFiles.push(absolutePath(env.BCASTD_SECRET_FILE, '.', env))
    for (const path of [...daemon.privatePaths, ...secretFiles, findHome(undefined, env)]) this.#add(rawFromText(path))

    const secrets = [env.BCASTD_SECRET, ...secretFiles.map((file) => this.#readSecret(rawFromText(file)))]
    this.#keys = new KeyDetector([...(daemon.secretFingerprints ?? []), ...fingerprintsIn(secrets.join('\n'))])
  }

  has(path: Buffer, stats: BigIntStats): boolean {
    if (this.#identities.has(identityOf(stats))) return true
    return stats.isFile() && mayBeKeyFile(Number(stats.size)) && this.#keys.detects(this.#readStart(path))
  }

  /** Whether a path without links is private or lies in what is. A broadcast's own files in the store are not. */
  covers(realPath: RawPath): boolean {
    for (let path = realPath; ; path = dirname(path)) {
      const stats = statIfThere(path)
      if (stats && attempt(() => this.has(rawToBytes(path), stats))) return true
      if (path === '/' || isStoredData(dirname(path))) return false
    }
  }

  /** To read a pipe would take the secret from whoever it is meant for. */
  #readSecret(file: RawPath): string | undefined {
    return statIfThere(file)?.isFile() ? attempt(() => this.#readStart(rawToBytes(file)).toString()) : undefined
  }

  /** Valid until the next call. */
  #readStart(path: Buffer): Buffer {
    const length = withFile(path, constants.O_RDONLY | constants.O_NONBLOCK, (fd) => readSync(fd, this.#buffer))
    return this.#buffer.subarray(0, length)
  }

  #add(path: RawPath): void {
    const stats = statIfThere(path)
    if (!stats) return
    this.#identities.add(identityOf(stats))
    // The node's key lies directly in its home.
    for (const name of stats.isDirectory() ? namesIfReadable(path) : []) {
      const inner = statIfThere(below(path, name))
      if (inner?.isFile()) this.#identities.add(identityOf(inner))
    }
  }
}

const isStoredData = (path: RawPath): boolean =>
  basename(path) === 'data' && existsSync(fsPath(dirname(path), 'manifest'))

/** What this user cannot reach, this user cannot publish either. */
const statIfThere = (path: RawPath): BigIntStats | undefined =>
  attempt(() => statSync(rawToBytes(path), { bigint: true }))

const namesIfReadable = (path: RawPath): RawPath[] => attempt(() => readdirSync(rawToBytes(path), 'latin1')) ?? []
