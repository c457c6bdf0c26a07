import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import { basename } from 'node:path'
import { BcastdError, errnoOf } from '../base/errors.ts'
import { MAX_NAME_BYTES } from '../content/limits.ts'
import { fsPath, parentOf, type RawPath, rawFromText, rawToBytes, rawToText } from '../content/raw-path.ts'

const { O_DIRECTORY, O_NOFOLLOW } = fs.constants
/** Opens a file only to point at it, which needs no permission on the file. Node has no name for it. */
const O_PATH = 0o10000000

export const STRAYS = 'strays'
export const VIEWS = 'views'

/** An entry's path in the folder, given that of its tree's root. */
export const under = (root: RawPath, path: RawPath): RawPath => (path === '' ? root : `${root}/${path}`)

/** Whether this user owns it or is root. What is not there is nobody else's. */
export const mayChange = (stats?: fs.Stats): boolean => !stats || [0, stats.uid].includes(process.geteuid!())

/** Node has no `openat`, but Linux resolves this from the open directory itself. */
const through = (fd: number, name: RawPath): Buffer => rawToBytes(`/proc/self/fd/${fd}/${name}`)

const mountOf = (fd: number): string | undefined =>
  /^mnt_id:.*/m.exec(fs.readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8'))?.[0]

/**
 * One copy's folder. Other programs can put links in it, so every change to what it holds goes through here, and none
 * follows a link or enters a mount at any step of its path. Paths are relative to the folder.
 */
export class CopyFolder {
  readonly path: string
  readonly #raw: RawPath
  /** The directory that was used last. It stays open for this turn of the event loop, since files come in runs. */
  #parent?: { path: RawPath; fd: number }
  #mount?: string

  constructor(path: string) {
    this.path = path
    this.#raw = rawFromText(path)
  }

  absolute(path: RawPath): RawPath {
    return under(this.#raw, path)
  }

  lstat(path: RawPath): fs.Stats | undefined {
    try {
      return fs.lstatSync(fsPath(this.#raw, path), { throwIfNoEntry: false })
    } catch (error) {
      if (['ENOTDIR', 'ELOOP', 'EACCES'].includes(errnoOf(error) ?? '')) return undefined
      throw error
    }
  }

  /** The names in a directory, if it is there and can be read. */
  list(path: RawPath): RawPath[] {
    try {
      return this.lstat(path)?.isDirectory() ? fs.readdirSync(fsPath(this.#raw, path), 'latin1') : []
    } catch (error) {
      if (errnoOf(error) === 'EACCES') return []
      throw error
    }
  }

  /** Runs `act` on a name for `path` that leads through no link. A read-only parent is writable meanwhile, if need be. */
  change<Result>(path: RawPath, act: (at: Buffer) => Result): Result {
    const parent = this.#openParent(path)
    return withWriteAccess([parent], () => act(through(parent, basename(path))))
  }

  /** The same for `rename` or `link`. */
  move(from: RawPath, to: RawPath, act: (from: Buffer, to: Buffer) => void = fs.renameSync): void {
    this.#closeParent()
    using source = this.#open(parentOf(from))
    using target = this.#open(parentOf(to))
    withWriteAccess([source.fd, target.fd], () =>
      act(through(source.fd, basename(from)), through(target.fd, basename(to))),
    )
  }

  chmod(path: RawPath, mode: number): void {
    const fd = fs.openSync(through(this.#openParent(path), basename(path)), O_PATH | O_NOFOLLOW)
    try {
      this.refuseMount(fd, path)
      fs.chmodSync(`/proc/self/fd/${fd}`, mode)
    } finally {
      fs.closeSync(fd)
    }
  }

  /** What is mounted in the folder is somebody else's, even if it is on the same disk. */
  refuseMount(fd: number, path: RawPath): void {
    if (mountOf(fd) === this.#mount) return
    const where = JSON.stringify(rawToText(this.absolute(path)))
    throw new BcastdError('path', `something is mounted at or above ${where} in the store: unmount it, and try again`)
  }

  /** Makes the folder itself, which a user may have deleted or replaced. */
  make(): void {
    const stats = this.lstat('')
    if (stats?.isDirectory()) return
    this.#closeParent()
    if (stats?.isSymbolicLink()) fs.unlinkSync(this.path)
    makeDirectory(this.path)
  }

  /** Anything else that has its name must have been set aside. */
  makeDirectory(path: RawPath): void {
    if (this.lstat(path)?.isDirectory()) return
    this.change(path, (at) => fs.mkdirSync(at))
    this.chmod(path, 0o755)
  }

  /** A free path among the strays, which keeps the last name of `path`. */
  strayPath(path: RawPath): RawPath {
    this.makeDirectory(STRAYS)
    return `${STRAYS}/${`${randomBytes(4).toString('hex')}-${basename(path)}`.slice(0, MAX_NAME_BYTES)}`
  }

  #openParent(path: RawPath): number {
    const parent = parentOf(path)
    if (this.#parent?.path === parent) return this.#parent.fd
    if (!this.#parent) setImmediate(() => this.#closeParent())
    this.#closeParent()
    return (this.#parent = { path: parent, fd: this.#open(parent).fd }).fd
  }

  #closeParent(): void {
    if (this.#parent) fs.closeSync(this.#parent.fd)
    this.#parent = undefined
  }

  #open(directory: RawPath): { fd: number } & Disposable {
    const flags = O_PATH | O_DIRECTORY | O_NOFOLLOW
    let fd = fs.openSync(this.path, flags)
    this.#mount = mountOf(fd)
    for (const name of directory === '' ? [] : directory.split('/')) {
      const outer = fd
      try {
        fd = fs.openSync(through(outer, name), flags)
      } finally {
        fs.closeSync(outer)
      }
    }
    try {
      this.refuseMount(fd, directory)
    } catch (error) {
      fs.closeSync(fd)
      throw error
    }
    return { fd, [Symbol.dispose]: () => fs.closeSync(fd) }
  }
}

/** Whatever the umask. The store's own directory decides who can reach what is inside it. */
export function makeDirectory(path: fs.PathLike, mode = 0o755): void {
  if (fs.mkdirSync(path, { recursive: true }) !== undefined) fs.chmodSync(path, mode)
}

/** Only the owner's right to write is added, so readers are never shut out. */
function withWriteAccess<Result>(directories: number[], act: () => Result): Result {
  try {
    return act()
  } catch (error) {
    if (errnoOf(error) !== 'EACCES') throw error
  }
  const modes = directories.map((fd) => ({ path: `/proc/self/fd/${fd}`, mode: fs.fstatSync(fd).mode }))
  try {
    for (const { path, mode } of modes) fs.chmodSync(path, mode | 0o200)
    return act()
  } finally {
    for (const { path, mode } of modes) fs.chmodSync(path, mode)
  }
}
