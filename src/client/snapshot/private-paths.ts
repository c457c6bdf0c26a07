import { type BigIntStats, existsSync, readdirSync, statSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { fsPath, type RawPath, rawFromText, rawToBytes } from '../../content/raw-path.ts'
import { absolutePath, defaultSecretFile, findHome } from '../../settings/paths.ts'
import { attempt, below } from '../disk.ts'

const identityOf = ({ dev, ino }: BigIntStats): string => `${dev}:${ino}`

/** Nodes' homes and secrets. They are known by inode, so no link, hard link or bind mount leads round them. */
export class PrivatePaths {
  readonly #identities = new Set<string>()

  /** A temporary node has a home and a secret of its own, so this user's are added to what the daemon names. */
  constructor(daemonPaths: string[], env = process.env) {
    const paths = [...daemonPaths, defaultSecretFile(env), findHome(undefined, env)]
    if (env.BCASTD_SECRET_FILE) paths.push(absolutePath(env.BCASTD_SECRET_FILE, '.', env))
    for (const path of paths) this.#add(rawFromText(path))
  }

  has(stats: BigIntStats): boolean {
    return this.#identities.has(identityOf(stats))
  }

  /** Whether a path without links is private or lies in what is. A broadcast's own files in the store are not. */
  covers(realPath: RawPath): boolean {
    for (let path = realPath; ; path = dirname(path)) {
      const stats = statIfThere(path)
      if (stats && this.has(stats)) return true
      if (path === '/' || isStoredData(dirname(path))) return false
    }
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
