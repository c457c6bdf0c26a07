import fs from 'node:fs'
import { BcastdError } from '../base/errors.ts'
import { RangeSet } from '../base/range-set.ts'
import { TimeSlice } from '../base/time-slice.ts'
import { mayChange, under } from '../blocks/copy-folder.ts'
import { BLANK } from '../blocks/stamp-table.ts'
import { changeFile } from '../blocks/stored-file.ts'
import { storedMode } from '../content/folder.ts'
import type { Entry, FileEntry } from '../content/manifest.ts'
import { type RawPath, rawToBytes, rawToText } from '../content/raw-path.ts'
import { Directories, type TreeOptions } from './directories.ts'
import type { Volume } from './volume.ts'

export interface ScanOptions {
  /** Hash every file, and not only those that have changed. */
  all?: boolean
  signal?: AbortSignal
  /** All that was held before this block has been checked. */
  onChecked?: (end: number) => void
}

const MAX_PASSES = 4

const hasBytes = (entry: Entry): entry is FileEntry => entry.type === 'file' && entry.size > 0

/** A copy as other programs see it: a tree of real files, directories and links, which they might also have changed. */
export class RealFiles {
  readonly directories: Directories
  readonly #tree: TreeOptions
  readonly #volume: Volume

  constructor(tree: TreeOptions, volume: Volume) {
    this.#tree = tree
    this.#volume = volume
    this.directories = new Directories(tree)
    // Whoever damaged a file may still be writing to it, so it is hashed again after its repair.
    volume.on('lost', (blocks) => this.#distrust(blocks))
    volume.on('written', () => tree.stamps.noteWrites())
  }

  /** Brings what is held of `entries` into line with the disk, both ways. Returns the blocks that were damaged. */
  async scan(entries: Entry[], { all, signal, onChecked }: ScanOptions = {}): Promise<RangeSet> {
    const { folder, root, stamps } = this.#tree
    const volume = this.#volume
    if (volume.held.isEmpty && !folder.lstat(root)) return new RangeSet()
    await this.directories.tidy()

    const timeSlice = new TimeSlice(signal)
    const changed: { entry: Entry; ctimeMs: number }[] = []
    const missing: Entry[] = []
    let anyPiece = all || volume.held.isEmpty
    for (const entry of entries) {
      if (!hasBytes(entry)) continue
      const stats = this.#readable(entry)
      if (!stats) missing.push(entry)
      else if (!stamps.match(entry, stats)) {
        changed.push({ entry, ctimeMs: stats.ctimeMs })
        anyPiece ||= !isSparse(stats)
      }
      await timeSlice.step()
    }
    if (!all && changed.length + missing.length === 0) return new RangeSet()

    const { layout } = volume
    const ofChanged = layout.blocksOfEntries(changed.map(({ entry }) => entry))
    const suspects = all ? layout.blocksOfEntries(entries) : layout.blocksOfEntries(missing).addAll(ofChanged)
    let damaged = new RangeSet()
    await stamps.renew(changed, async () => {
      damaged = await volume.check(suspects, { signal, onChecked })
      await volume.reclaim(ofChanged.minus(damaged), { anyPiece, signal })
    })
    return damaged
  }

  /** Voids the stamps of the files that lie in `blocks`. */
  #distrust(blocks: RangeSet): void {
    for (const run of blocks)
      for (const { entry } of this.#volume.layout.extents(...run)) this.#tree.stamps.set(entry, 0)
  }

  /**
   * Lets the files that `blocks` begin be stamped as they are written, which saves hashing them again. A ctime hides a
   * write that came during one of the store's own, so this is only for a reader who waits to be handed those files.
   */
  #stampAsWritten(blocks: RangeSet): void {
    const { layout, held } = this.#volume
    for (const file of layout.files) {
      const [start, end] = layout.blocksOfFile(file)
      if (blocks.next(start) < end && held.next(start) >= end) this.#tree.stamps.set(file.entry, BLANK)
    }
  }

  /** Takes in those of `blocks` that lie in files which have come back, or were written before a crash. */
  async reclaim(blocks: RangeSet, signal: AbortSignal): Promise<void> {
    const volume = this.#volume
    if (!this.#tree.folder.lstat(this.#tree.root)) return
    for (const run of volume.layout.runs(blocks.minus(volume.held), Infinity)) {
      const found = Array.from(volume.layout.extents(...run), (extent) => ({
        ...extent,
        stats: this.#lstat(extent.entry),
      }))
      const isNews = ({ entry, position, stats }: (typeof found)[number]) =>
        stats !== undefined && position < stats.size && !this.#tree.stamps.match(entry, stats)
      if (!found.some(isNews)) continue
      await volume.reclaim(new RangeSet([run]), {
        anyPiece: found.every(({ stats }) => stats && !isSparse(stats)),
        signal,
      })
    }
  }

  /**
   * Once the blocks of `entries` are written: puts right all that blocks do not cover. Returns false if a file has
   * changed since it was hashed or written, and must be scanned again.
   */
  async seal(entries: Entry[]): Promise<boolean> {
    const { layout, holdings } = this.#volume
    const timeSlice = new TimeSlice()
    await this.directories.tidy()
    let intact = true
    for (const entry of entries) {
      if (entry.type === 'directory') continue
      const stats = this.#lstat(entry)
      if (entry.type === 'link') this.#restoreLink(entry, stats)
      else if (entry.size > 0 && !this.#isIntact(entry, stats)) intact = false
      else if (stats?.size !== entry.size || (stats.mode & 0o7777) !== storedMode(entry.executable))
        await this.#trim(entry)
      await timeSlice.step()
    }
    if (holdings.written.covers(0, layout.blockCount)) await this.directories.protect()
    return intact
  }

  /** Scans `entries`, has `fill` write what is missing, and seals them: again, if they change meanwhile. */
  async mend(entries: Entry[], options: ScanOptions, fill: (damaged: RangeSet) => Promise<void>): Promise<void> {
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      const damaged = await this.scan(entries, pass === 0 ? options : { signal: options.signal })
      this.#stampAsWritten(this.#volume.layout.blocksOfEntries(entries))
      await fill(damaged)
      if (await this.seal(entries)) return
    }
    const root = rawToText(this.#tree.folder.absolute(this.#tree.root))
    throw new BcastdError('failed', `another program keeps changing ${root} in the store: stop it, and try again`)
  }

  /** For files that were hashed as they were written, where nobody else could reach them. Returns whether all are there. */
  async trust(): Promise<boolean> {
    const { entries, stamps } = this.#tree
    const timeSlice = new TimeSlice()
    for (const entry of entries) {
      const stats = this.#lstat(entry)
      if (!stats || (entry.type === 'file' && stats.size !== entry.size)) return false
      stamps.set(entry, stats.ctimeMs)
      await timeSlice.step()
    }
    await this.directories.protect()
    return true
  }

  #lstat({ path }: Entry): fs.Stats | undefined {
    return this.#tree.folder.lstat(under(this.#tree.root, path))
  }

  /** A file that cannot be read is given its mode back, or set aside if it is another user's. */
  #readable(entry: FileEntry): fs.Stats | undefined {
    const { folder, root } = this.#tree
    const stats = this.#lstat(entry)
    if (!stats?.isFile() || (stats.mode & 0o444) === 0o444) return stats
    if (mayChange(stats)) folder.chmod(under(root, entry.path), storedMode(entry.executable))
    else this.directories.setAside(under(root, entry.path))
    return this.#lstat(entry)
  }

  /** Makes a file if it is missing, cuts it if it is too long, and gives it its mode. */
  async #trim(entry: FileEntry): Promise<void> {
    const { folder, root, stamps } = this.#tree
    const file = { path: under(root, entry.path), executable: entry.executable, stamp: stamps.placeOf(entry) }
    await changeFile({ folder, stamps: stamps.table }, file, { isWhole: true }, (fd) => {
      if (fs.fstatSync(fd).size > entry.size) fs.ftruncateSync(fd, entry.size)
    })
    stamps.noteWrites()
  }

  #isIntact(entry: FileEntry, stats?: fs.Stats): boolean {
    const { stamps } = this.#tree
    // It was cut in the very tick of its stamp.
    if (stats && stats.size < entry.size) stamps.set(entry, 0)
    return stamps.match(entry, stats)
  }

  #restoreLink(entry: Entry & { target: RawPath }, stats?: fs.Stats): void {
    const { folder, root } = this.#tree
    const path = under(root, entry.path)
    if (stats && fs.readlinkSync(rawToBytes(folder.absolute(path)), 'latin1') === entry.target) return
    folder.change(path, (at) => {
      if (stats) fs.unlinkSync(at)
      fs.symlinkSync(rawToBytes(entry.target), at)
    })
  }
}

/** Hashing the holes of a file that is partly fetched could take hours, and would find nothing. */
const isSparse = ({ blocks, size }: fs.Stats): boolean => blocks * 512 < size
