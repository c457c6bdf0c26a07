import fs from 'node:fs'
import { join } from 'node:path'
import { Breather } from '../content/breather.ts'
import { folderPaths, storedMode } from '../content/folder.ts'
import { sha256 } from '../content/hash.ts'
import type { Entry } from '../content/manifest.ts'
import { fsPath, type RawPath, rawFromText, rawToBytes } from '../content/raw-path.ts'
import type { Content, Copy } from './copy.ts'
import { cutShort } from './file-tree.ts'
import { makeDirectory } from './shelves.ts'
import type { StoreIndex } from './store-index.ts'

const lstat = (path: Buffer) => fs.lstatSync(path, { throwIfNoEntry: false })

/** A copy as other programs see it: a tree of real files, directories and links, which they might also have changed. */
export class RealFiles {
  readonly #index: StoreIndex
  readonly #copy: Copy
  readonly #content: Content
  readonly #root: RawPath

  constructor(index: StoreIndex, copy: Copy, content: Content) {
    this.#index = index
    this.#copy = copy
    this.#content = content
    this.#root = content.volume.tree.root
  }

  /** Blocks can be written once this is done. */
  async makeDirectories(): Promise<void> {
    const breather = new Breather()
    makeDirectory(folderPaths(this.#copy.folder).data)
    for (const { type, path } of this.#content.manifest.entries) {
      if (type !== 'directory') continue
      makeDirectory(fsPath(this.#root, path))
      await breather.step()
    }
  }

  /** Those of `entries` whose size or ctime is not what it was when they were last sealed. */
  async changed(entries: Entry[]): Promise<Entry[]> {
    const changed: Entry[] = []
    await this.#withStamps(entries, (entry, stamp) => {
      if (entry.type === 'directory') return stamp
      const stats = stamp === 0 ? undefined : lstat(fsPath(this.#root, entry.path))
      if (stats?.ctimeMs !== stamp || (entry.type === 'file' && stats.size !== entry.size)) changed.push(entry)
      return stamp
    })
    return changed
  }

  /** Once their blocks are known to be right: puts right all that blocks do not cover, and notes each ctime. */
  async seal(entries: Entry[]): Promise<void> {
    const stamps = await this.#withStamps(entries, (entry, stamp) => {
      if (entry.type === 'directory') return stamp
      const path = fsPath(this.#root, entry.path)
      const stats = lstat(path)
      if (stats?.ctimeMs === stamp) return stamp
      return (this.#restore(entry, path, stats) ? lstat(path) : stats)!.ctimeMs
    })
    if (!this.#copy.removed) this.#index.putStamps(this.#copy.digest, stamps)
  }

  /**
   * A tree of hard links to just these entries. The copy's own tree will not do for a selection: small files share
   * blocks, so it has unfinished neighbours of the chosen ones.
   */
  async view(entries: Entry[]): Promise<RawPath> {
    const breather = new Breather()
    const views = join(this.#copy.folder, 'views')
    const folder = join(views, sha256(rawToBytes(entries.map(({ path }) => path).join('\0'))).slice(0, 16))
    const root = `${rawFromText(folder)}/${this.#content.manifest.name}`
    for (const directory of [views, folder]) makeDirectory(directory)
    for (const { type, path } of entries) {
      const [original, link] = [fsPath(this.#root, path), fsPath(root, path)]
      if (type === 'directory') makeDirectory(link)
      else if (lstat(link)?.ino !== lstat(original)?.ino) {
        fs.rmSync(link, { force: true })
        fs.linkSync(original, link)
      }
      await breather.step()
    }
    // A new link changes a file's ctime.
    await this.seal(entries)
    return root
  }

  /** Returns whether it had to change anything. */
  #restore(entry: Exclude<Entry, { type: 'directory' }>, path: Buffer, stats?: fs.Stats): boolean {
    const { tree, unsynced } = this.#content.volume
    if (entry.type === 'link') {
      const target = rawToBytes(entry.target)
      if (stats?.isSymbolicLink() && fs.readlinkSync(path, 'buffer').equals(target)) return false
      fs.rmSync(path, { force: true })
      fs.symlinkSync(target, path)
      return true
    }
    if (stats?.isFile() && stats.size === entry.size && (stats.mode & 0o777) === storedMode(entry.executable))
      return false
    if ((stats?.size ?? 0) < entry.size) throw cutShort()
    tree.resize(entry)
    unsynced.add(entry.path)
    return true
  }

  /** Visits `entries`, which are some of the manifest's in its order, and returns all stamps with the visits' results. */
  async #withStamps(entries: Entry[], visit: (entry: Entry, stamp: number) => number): Promise<Float64Array> {
    const breather = new Breather()
    const all = this.#content.manifest.entries
    const stamps = this.#index.stamps(this.#copy.digest, all.length)
    let place = 0
    for (const entry of entries) {
      place = all.indexOf(entry, place)
      stamps[place] = visit(entry, stamps[place]!)
      await breather.step()
    }
    return stamps
  }
}
