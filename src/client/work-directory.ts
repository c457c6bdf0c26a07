import { randomBytes } from 'node:crypto'
import { lstatSync, mkdirSync, readdirSync, readFileSync, rmdirSync, type Stats, statSync } from 'node:fs'
import { rename } from 'node:fs/promises'
import { errnoOf } from '../base/errors.ts'
import { removeTree } from '../base/remove-tree.ts'
import { fsPath, type RawPath, rawToBytes } from '../content/raw-path.ts'
import { attempt, below } from './disk.ts'

const HEARTBEAT_MS = 60_000
const ABANDONED_AFTER_MS = 60 * HEARTBEAT_MS

/**
 * A directory that lasts no longer than its process. One that is killed outright cannot remove its own, so the next one
 * does: at once if the name shows that its maker has ended, or for a maker out of sight, once its heartbeat has long
 * been missing.
 */
export class WorkDirectory implements AsyncDisposable {
  readonly path: RawPath
  readonly #parent: RawPath
  readonly #prefix: string
  /** What the names made by this process's neighbours start with. Their pid and start time come next. */
  readonly #localPrefix: string
  readonly #heartbeat: NodeJS.Timeout

  constructor(parent: RawPath, { prefix, mode }: { prefix: string; mode?: number }) {
    this.#parent = parent
    this.#prefix = prefix
    this.#localPrefix = `${prefix}${pidSpace()}-`
    const maker = `${process.pid}-${processState(process.pid)?.started ?? ''}`
    this.path = below(parent, `${this.#localPrefix}${maker}-${randomName()}`)
    mkdirSync(rawToBytes(this.path), { mode })
    this.#heartbeat = setInterval(() => touch(this.path), HEARTBEAT_MS).unref()
  }

  /** What cannot be listed or removed is no reason to fail. */
  async removeAbandoned({ except }: { except?: (name: RawPath) => boolean } = {}): Promise<void> {
    const own = lstatSync(rawToBytes(this.path))
    for (const name of attempt(() => readdirSync(rawToBytes(this.#parent), 'latin1')) ?? []) {
      if (!name.startsWith(this.#prefix) || except?.(name)) continue
      const found = attempt(() => lstatSync(fsPath(this.#parent, name)))
      if (!found || !this.#isAbandoned(name, found, own)) continue
      // Moved first, so that a maker that was only suspended fails, and cannot deliver what is half removed.
      const claimed = fsPath(this.path, name)
      await rename(fsPath(this.#parent, name), claimed)
        .then(() => removeTree(claimed))
        .catch(() => {})
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#heartbeat)
    await removeTree(rawToBytes(this.path))
  }

  #isAbandoned(name: RawPath, found: Stats, own: Stats): boolean {
    if (!found.isDirectory() || found.uid !== own.uid) return false
    // Both times come from the filesystem's clock, since machines that share it may disagree.
    if (!name.startsWith(this.#localPrefix)) return own.mtimeMs - found.mtimeMs > ABANDONED_AFTER_MS
    const [pid, started] = name.slice(this.#localPrefix.length).split('-')
    return hasEnded(Number(pid), started)
  }
}

const randomName = (): string => randomBytes(4).toString('hex')

/** A pid means something only on one boot of one machine, and in one container. */
function pidSpace(): string {
  const boot = () => readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').slice(0, 8)
  return attempt(() => boot() + statSync('/proc/self/ns/pid').ino.toString(16)) ?? randomName()
}

/** Fields 3 and 22 of proc_pid_stat(5). The start time tells a process from a later one with the same pid. */
function processState(pid: number): { zombie: boolean; started?: string } | undefined {
  const line = attempt(() => readFileSync(`/proc/${pid}/stat`, 'latin1'))
  const fields = line?.slice(line.lastIndexOf(')') + 2).split(' ')
  return fields && { zombie: fields[0] === 'Z', started: fields[19] }
}

function hasEnded(pid: number, started?: string): boolean {
  const state = processState(pid)
  if (state && started) return state.zombie || state.started !== started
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
