import fs from 'node:fs'
import { errnoOf } from '../base/errors.ts'
import { TimeSlice } from '../base/time-slice.ts'
import { type CopyFolder, mayChange, under } from '../blocks/copy-folder.ts'
import { entryAt } from '../content/entries.ts'
import { storedMode } from '../content/folder.ts'
import type { Entry } from '../content/manifest.ts'
import { parentOf, type RawPath, rawToBytes } from '../content/raw-path.ts'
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
    const timeSlice = new TimeSlice()
    const top = parentOf(root)
    folder.make()
    if (folder.lstat(top)?.isDirectory() === false) this.setAside(top)
    folder.makeDirectory(top)
    await this.#clear(top, (path) => (path === root ? entries[0] : undefined))
    const entryOf = (path: RawPath) => entryAt(entries, path.slice(root.length + 1))
    for (const entry of entries) {
      if (entry.type !== 'directory') continue
      const path = under(root, entry.path)
      if (!mayChange(folder.lstat(path))) await this.#leaveBehind(parentOf(path), [path])
      const stats = folder.lstat(path)
      if (!stats) folder.makeDirectory(path)
      else if (!isCopy || !stamps.match(entry, stats)) {
        await this.#clear(path, entryOf)
        if (isCopy) stamps.set(entry, stats.ctimeMs)
      }
      await timeSlice.step()
    }
  }

  /** Makes them read-only. */
  async protect(): Promise<void> {
    const { folder, root, entries, stamps, isCopy } = this.#options
    const timeSlice = new TimeSlice()
    const protect = (path: RawPath, entry?: Entry) => {
      const before = folder.lstat(path)
      if (!before || (before.mode & 0o7777) === READ_ONLY) return
      const carry = isCopy && entry && stamps.carry(entry, before)
      folder.chmod(path, READ_ONLY)
      if (carry) carry(folder.lstat(path)!)
    }
    protect(parentOf(root))
    for (const entry of entries) {
      if (entry.type !== 'directory') continue
      protect(under(root, entry.path), entry)
      await timeSlice.step()
    }
  }

  async #clear(directory: RawPath, entryOf: (path: RawPath) => Entry | undefined): Promise<void> {
    const { folder } = this.#options
    const timeSlice = new TimeSlice()
    const strays: RawPath[] = []
    if (((folder.lstat(directory)?.mode ?? 0) & READ_ONLY) !== READ_ONLY) folder.chmod(directory, READ_ONLY)
    const listing = fs.opendirSync(rawToBytes(folder.absolute(directory)), { encoding: 'latin1', bufferSize: 256 })
    try {
      for (let found = listing.readSync(); found; found = listing.readSync()) {
        const path = `${directory}/${found.name}`
        const entry = entryOf(path)
        if (!entry || !hasType(found, entry)) strays.push(path)
        await timeSlice.step()
      }
    } finally {
      listing.closeSync()
    }
    const stuck = strays.filter((path) => !this.setAside(path))
    if (stuck.length > 0) await this.#leaveBehind(directory, stuck)
  }

  /** Returns false for what this user cannot move: another user's directory, or a mount. */
  setAside(path: RawPath): boolean {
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

  /**
   * Sets aside a whole directory with what is stuck in it, and puts a tree of hard links to its own entries in its place.
   * The old one stays whole, since a program may have it mounted, or be running in it.
   */
  async #leaveBehind(directory: RawPath, stuck: RawPath[]): Promise<void> {
    const { folder, root, entries, stamps } = this.#options
    const timeSlice = new TimeSlice()
    const [next, old] = [folder.strayPath(directory), folder.strayPath(directory)]
    const made = new Set([directory])
    folder.makeDirectory(next)
    for (const entry of entries) {
      const path = under(root, entry.path)
      const found = made.has(parentOf(path)) && folder.lstat(path)
      if (!found || !hasType(found, entry) || !mayChange(found)) continue
      const link = next + path.slice(directory.length)
      if (entry.type === 'directory') {
        folder.makeDirectory(link)
        made.add(path)
      } else hardLink({ folder, stamps }, entry, path, link)
      await timeSlice.step()
    }
    // To move a directory is to write to it.
    folder.chmod(directory, 0o755)
    folder.move(directory, old)
    folder.move(next, directory)
    for (const path of stuck) this.#options.onStray(path, old + path.slice(directory.length))
  }
}

/** A new link changes a file's ctime, so its stamp is carried past that. */
export function hardLink(
  { folder, stamps }: Pick<TreeOptions, 'folder' | 'stamps'>,
  entry: Entry,
  original: RawPath,
  link: RawPath,
): void {
  const carry = stamps.carry(entry, folder.lstat(original))
  folder.move(original, link, fs.linkSync)
  carry(folder.lstat(original)!)
}
