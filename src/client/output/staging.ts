import { randomBytes } from 'node:crypto'
import { lstatSync, mkdirSync, readdirSync, readFileSync, rmdirSync, type Stats, statSync } from 'node:fs'
import { rename, rm } from 'node:fs/promises'
import { errnoOf } from '../../content/errors.ts'
import { fsPath, type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { attempt, below } from '../disk.ts'

const PREFIX = '.bcastd-partial-'
const HEARTBEAT_MS = 60_000
const ABANDONED_AFTER_MS = 60 * HEARTBEAT_MS

export const isStaging = (name: RawPath): boolean => name.startsWith(PREFIX)

/**
 * The directory in which an output is made. A process that is killed outright cannot remove its own, so the next one
 * does: at once if the name shows that its maker has ended, and otherwise once its heartbeat has long been missing.
 */
export class Staging implements AsyncDisposable {
  readonly path: RawPath
  readonly #parent: RawPath
  /** What the names made by this process's neighbours start with. Their pid comes next. */
  readonly #localPrefix = `${PREFIX}${pidSpace()}-`
  readonly #heartbeat: NodeJS.Timeout

  constructor(parent: RawPath) {
    this.#parent = parent
    this.path = below(parent, `${this.#localPrefix}${process.pid}-${randomName()}`)
    mkdirSync(rawToBytes(this.path))
    this.#heartbeat = setInterval(() => touch(this.path), HEARTBEAT_MS).unref()
  }

  /** What cannot be listed or removed is no reason to fail. */
  async removeAbandoned(): Promise<void> {
    const own = lstatSync(rawToBytes(this.path))
    for (const name of attempt(() => readdirSync(rawToBytes(this.#parent), 'latin1').filter(isStaging)) ?? []) {
      const found = attempt(() => lstatSync(fsPath(this.#parent, name)))
      if (!found || !this.#isAbandoned(name, found, own)) continue
      // Moved first, so that a maker that was only suspended fails, and cannot deliver what is half removed.
      const claimed = fsPath(this.path, name)
      await rename(fsPath(this.#parent, name), claimed)
        .then(() => remove(claimed))
        .catch(() => {})
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#heartbeat)
    await remove(rawToBytes(this.path))
  }

  /** Both times come from the filesystem's clock, since machines that share it may disagree. */
  #isAbandoned(name: RawPath, found: Stats, own: Stats): boolean {
    if (!found.isDirectory() || found.uid !== own.uid) return false
    if (own.mtimeMs - found.mtimeMs > ABANDONED_AFTER_MS) return true
    return name.startsWith(this.#localPrefix) && hasEnded(Number.parseInt(name.slice(this.#localPrefix.length)))
  }
}

const randomName = (): string => randomBytes(4).toString('hex')
const remove = (path: Buffer): Promise<void> => rm(path, { recursive: true, force: true })

/** A pid means something only on one boot of one machine, and in one container. */
function pidSpace(): string {
  const boot = () => readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').slice(0, 8)
  return attempt(() => boot() + statSync('/proc/self/ns/pid').ino.toString(16)) ?? randomName()
}

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0)
  } catch (error) {
    return errnoOf(error) === 'ESRCH'
  }
}

/** `utimes` would use this machine's clock. */
function touch(directory: RawPath): void {
  attempt(() => {
    mkdirSync(fsPath(directory, 'heartbeat'))
    rmdirSync(fsPath(directory, 'heartbeat'))
  })
}
