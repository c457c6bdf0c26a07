import { constants } from 'node:fs'
import { chmod, chown, copyFile, rm, stat, truncate } from 'node:fs/promises'
import { RangeSet } from '../../base/range-set.ts'
import { folderPaths } from '../../content/folder.ts'
import type { Layout, PlacedFile } from '../../content/layout.ts'
import type { Entry, FileEntry } from '../../content/manifest.ts'
import { fsPath, type RawPath } from '../../content/raw-path.ts'
import { below, canClone } from '../disk.ts'
import { createEmpty } from './create-file.ts'
import { MAX_RUN_BYTES } from './cursor.ts'
import type { Selection } from './selection.ts'

/**
 * The output's large files, where the filesystem lets them share the store's blocks. A file can be cloned only once it
 * is whole. It is then the clone that gets hashed, since nothing that happens to the store can change that.
 */
export class Clones {
  /** All that are meant to be cloned. */
  readonly planned: FileEntry[]
  readonly #layout: Layout
  readonly #storedRoot: RawPath
  readonly #root: RawPath
  readonly #made = new Set<Entry>()
  #waiting: PlacedFile[]
  #trusted = true

  /** For an output at `root`, where nothing may exist yet. */
  static async plan(selection: Selection, root: RawPath): Promise<Clones | undefined> {
    const large = selection.files.filter(({ entry }) => entry.size > MAX_RUN_BYTES)
    const possible = large.length > 0 && (await canClone(folderPaths(selection.folder).manifest, root))
    return possible ? new Clones(selection, large, root) : undefined
  }

  private constructor({ layout, storedRoot }: Selection, files: PlacedFile[], root: RawPath) {
    this.planned = files.map(({ entry }) => entry)
    this.#layout = layout
    this.#storedRoot = storedRoot
    this.#root = root
    this.#waiting = files
  }

  /** Clones the files that are whole, and returns `ready` without the blocks of those that are not. */
  async advance(ready: RangeSet): Promise<RangeSet> {
    const blocksOf = (file: PlacedFile) => this.#layout.blocksOfFile(file)
    const isWhole = (file: PlacedFile) => ready.covers(...blocksOf(file))
    for (const { entry } of this.#waiting.filter(isWhole)) {
      if (await clone(fsPath(this.#storedRoot, entry.path), fsPath(this.#root, entry.path), entry))
        this.#made.add(entry)
    }
    this.#waiting = this.#waiting.filter((file) => !isWhole(file))
    return ready.minus(new RangeSet(this.#waiting.map(blocksOf)))
  }

  has(entry: Entry): boolean {
    return this.#made.has(entry)
  }

  /** The clone, unless the file's bytes are to be copied. */
  pathOf(entry: Entry): RawPath | undefined {
    return this.#trusted && this.has(entry) ? below(this.#root, entry.path) : undefined
  }

  /** From now on, what has yet to be verified is copied over them. */
  distrust(): void {
    this.#trusted = false
  }
}

/** Whether it worked. If not, copying will either do the job or say what is wrong. */
async function clone(from: Buffer, to: Buffer, entry: FileEntry): Promise<boolean> {
  createEmpty(to, entry)
  const { mode, uid, gid } = await stat(to)
  try {
    await copyFile(from, to, constants.COPYFILE_FICLONE_FORCE)
    // That brings the stored file's mode along, and for root its owner.
    await chown(to, uid, gid)
    await chmod(to, mode)
    // No hash covers what may have been appended to it.
    await truncate(to, entry.size)
    return true
  } catch {
    await rm(to, { force: true })
    return false
  }
}
