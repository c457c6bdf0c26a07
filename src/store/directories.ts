import fs from 'node:fs'
import { Breather } from '../content/breather.ts'
import { entryAt } from '../content/entries.ts'
import { errnoOf } from '../content/errors.ts'
import { storedMode } from '../content/folder.ts'
import type { Entry } from '../content/manifest.ts'
import { parentOf, type RawPath, rawToBytes } from '../content/raw-path.ts'
import { type CopyFolder, under } from './copy-folder.ts'
import type { Stamps } from './stamps.ts'

const READ_ONLY = storedMode(true)

export interface TreeOptions {
  folder: CopyFolder
  /** In the folder. It is the only entry of its parent. */
  root: RawPath
  entries: Entry[]
  /** Those of the copy, whose files a view shares. */
  stamps: Stamps
  /** Whether the stamps of directories are this tree's. Without them, every directory is listed each time. */
  isCopy: boolean
  onStray(path: RawPath, movedTo: RawPath): void
}

const hasType = (found: fs.Dirent | fs.Stats, { type }: Entry): boolean =>
  type === 'file' ? found.isFile() : type === 'directory' ? found.isDirectory() : found.isSymbolicLink()

/**
 * The directories of a tree that is handed out. Root can write even to a read-only one, so whatever is not the
 * broadcast's is moved to the copy's strays. It is not deleted: it may be somebody's work.
 */
export class Directories {
  readonly #options: TreeOptions

  constructor(options: TreeOptions) {
    this.#options = options
  }

  /** Makes the missing ones and clears out the strays, from the top down, so that no path leads through a link. */
  async tidy(): Promise<void> {
    const { folder, root, entries, stamps, isCopy } = this.#options
    const breather = new Breather()
    const top = parentOf(root)
    folder.make()
    if (folder.lstat(top)?.isDirectory() === false) this.#setAside(top)
    folder.makeDirectory(top)
    await this.#clear(top, (path) => (path === root ? entries[0] : undefined))
    const entryOf = (path: RawPath) => entryAt(entries, path.slice(root.length + 1))
    for (const entry of entries) {
      if (entry.type !== 'directory') continue
      const path = under(root, entry.path)
      const stats = folder.lstat(path)
      if (!stats) folder.makeDirectory(path)
      else if (!isCopy || !stamps.match(entry, stats)) {
        await this.#clear(path, entryOf)
        if (isCopy) stamps.set(entry, stats.ctimeMs)
      }
      await breather.step()
    }
  }

  /** Makes them read-only. */
  async protect(): Promise<void> {
    const { folder, root, entries, stamps, isCopy } = this.#options
    const breather = new Breather()
    const protect = (path: RawPath, entry?: Entry) => {
      const before = folder.lstat(path)
      if (!before || (before.mode & 0o777) === READ_ONLY) return
      const carry = isCopy && entry && stamps.carry(entry, before)
      folder.chmod(path, READ_ONLY)
      if (carry) carry(folder.lstat(path)!)
    }
    protect(parentOf(root))
    for (const entry of entries) {
      if (entry.type !== 'directory') continue
      protect(under(root, entry.path), entry)
      await breather.step()
    }
  }

  async #clear(directory: RawPath, entryOf: (path: RawPath) => Entry | undefined): Promise<void> {
    const { folder } = this.#options
    const breather = new Breather()
    const strays: RawPath[] = []
    if (((folder.lstat(directory)?.mode ?? 0) & READ_ONLY) !== READ_ONLY) folder.chmod(directory, READ_ONLY)
    const listing = fs.opendirSync(rawToBytes(folder.absolute(directory)), { encoding: 'latin1', bufferSize: 256 })
    try {
      for (let found = listing.readSync(); found; found = listing.readSync()) {
        const path = `${directory}/${found.name}`
        const entry = entryOf(path)
        if (!entry || !hasType(found, entry)) strays.push(path)
        await breather.step()
      }
    } finally {
      listing.closeSync()
    }
    const stuck = strays.filter((path) => !this.#setAside(path))
    if (stuck.length > 0) this.#leaveBehind(directory, stuck, entryOf)
  }

  /** Returns false for what this user cannot move: another user's directory, or a mount. */
  #setAside(path: RawPath): boolean {
    const { folder } = this.#options
    if (!folder.lstat(path)) return true
    const movedTo = folder.strayPath(path)
    try {
      folder.move(path, movedTo)
    } catch (error) {
      if (['EACCES', 'EPERM', 'EBUSY'].includes(errnoOf(error) ?? '')) return false
      throw error
    }
    this.#options.onStray(path, movedTo)
    return true
  }

  /** Sets aside a whole directory with what is stuck in it. A new one, with its other entries, takes its place. */
  #leaveBehind(directory: RawPath, stuck: RawPath[], entryOf: (path: RawPath) => Entry | undefined): void {
    const { folder, stamps } = this.#options
    const [next, old] = [folder.strayPath(directory), folder.strayPath(directory)]
    const kept = folder.list(directory).flatMap((name) => {
      const entry = entryOf(`${directory}/${name}`)
      return entry && !stuck.includes(`${directory}/${name}`) ? { name, entry } : []
    })
    const files = kept
      .filter(({ entry }) => entry.type !== 'directory')
      .map(({ name, entry }) => ({ name, carry: stamps.carry(entry, folder.lstat(`${directory}/${name}`)) }))
    // Files are linked beforehand, so that readers miss them only between the last two renames.
    folder.makeDirectory(next)
    for (const { name } of files) folder.move(`${directory}/${name}`, `${next}/${name}`, fs.linkSync)
    // To move a directory is to write to it.
    const move = (from: RawPath, to: RawPath) => {
      folder.chmod(from, 0o755)
      folder.move(from, to)
    }
    for (const { name, entry } of kept) if (entry.type === 'directory') move(`${directory}/${name}`, `${next}/${name}`)
    move(directory, old)
    move(next, directory)
    for (const { name, carry } of files) {
      folder.change(`${old}/${name}`, fs.unlinkSync)
      carry(folder.lstat(`${directory}/${name}`)!)
    }
    for (const path of stuck) this.#options.onStray(path, `${old}${path.slice(directory.length)}`)
  }
}
