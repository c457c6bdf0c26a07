import fs from 'node:fs'
import { copyFile } from 'node:fs/promises'
import { promisify } from 'node:util'
import { BcastdError, errnoOf } from '../base/errors.ts'
import { RangeSet } from '../base/range-set.ts'
import { TimeSlice } from '../base/time-slice.ts'
import { type CopyFolder, mayChange, under, VIEWS } from '../blocks/copy-folder.ts'
import { storedMode } from '../content/folder.ts'
import { blocksIn } from '../content/hash.ts'
import type { Extent, Layout } from '../content/layout.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { FileEntry } from '../content/manifest.ts'
import { fsPath, type RawPath, rawToBytes } from '../content/raw-path.ts'
import type { Stamps } from './stamps.ts'

const { COPYFILE_EXCL, COPYFILE_FICLONE, O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = fs.constants
const readv = promisify(fs.readv)
const writev = promisify(fs.writev)

/** Up to this, handing a call to the thread pool costs more than the call. */
const INLINE_BYTES = 8 * BLOCK_SIZE

export interface FileTreeOptions {
  folder: CopyFolder
  /** In the folder. */
  root: RawPath
  layout: Layout
  stamps?: Stamps
}

/**
 * Reads and writes runs of blocks as ranges of a broadcast's real files. Only the file that was written last stays
 * open, so open files are bounded, and a file that was replaced is never read through a stale descriptor.
 */
export class FileTree {
  readonly root: RawPath
  /** Its path may belong to a new copy by now. */
  abandoned = false
  readonly #options: FileTreeOptions
  #writing?: { entry: FileEntry; fd: number }

  constructor(options: FileTreeOptions) {
    this.root = options.folder.absolute(options.root)
    this.#options = options
  }

  /** Fills one buffer per block, from block `start` on. Returns the blocks that are not all on disk, padded with zeros. */
  async read(start: number, blocks: Buffer[]): Promise<RangeSet> {
    const timeSlice = new TimeSlice()
    const missing = new RangeSet()
    for (const extent of this.#options.layout.extents(start, start + blocks.length)) {
      const parts = partsOf(extent, blocks)
      const bytesRead = await this.#readExtent(extent, parts).catch((error: unknown) => {
        if (!['ENOENT', 'ENOTDIR', 'ELOOP', 'EISDIR', 'ESPIPE', 'EIO', 'EACCES'].includes(errnoOf(error) ?? ''))
          throw error
        // It may come back with its ctime unchanged, and must then be looked at again.
        this.#options.stamps?.set(extent.entry, 0)
        return 0
      })
      for (const part of skip(parts, bytesRead)) part.fill(0)
      if (bytesRead < extent.length) {
        const { offset, length } = extent
        missing.add(start + Math.floor((offset + bytesRead) / BLOCK_SIZE), start + blocksIn(offset + length))
      }
      await timeSlice.step()
    }
    return missing
  }

  /** One at a time. `written` is what the files hold so far. */
  async write(start: number, blocks: Buffer[], written: RangeSet): Promise<void> {
    const { layout, stamps } = this.#options
    const timeSlice = new TimeSlice()
    for (const extent of layout.extents(start, start + blocks.length)) {
      const { entry, offset, position } = extent
      if (this.#writing?.entry !== entry) this.rest()
      const { fd } = (this.#writing ??= { entry, fd: await this.#open(entry) })
      const [first, end] = layout.blocksOfFile({ entry, address: start * BLOCK_SIZE + offset - position })
      // A file's first blocks owe nothing to what it held before.
      const carry = written.next(first) < end ? stamps?.carry(entry, fs.fstatSync(fd)) : undefined
      await writeExtent(fd, extent, partsOf(extent, blocks))
      if (carry) carry(fs.fstatSync(fd))
      else stamps?.set(entry, fs.fstatSync(fd).ctimeMs)
      await timeSlice.step()
    }
  }

  /** Makes a file if it is missing, cuts it if it is too long, and gives it its mode. */
  async trim(entry: FileEntry): Promise<void> {
    const fd = await this.#open(entry)
    try {
      const before = fs.fstatSync(fd)
      const carry = this.#options.stamps?.carry(entry, before)
      if (before.size > entry.size) fs.ftruncateSync(fd, entry.size)
      carry?.(fs.fstatSync(fd))
    } finally {
      fs.closeSync(fd)
    }
  }

  /** Closes the file that was written last. No write may be under way. */
  rest(): void {
    const fd = this.#writing?.fd
    this.#writing = undefined
    if (fd !== undefined) fs.closeSync(fd)
  }

  async #readExtent({ entry, position, length }: Extent, parts: Buffer[]): Promise<number> {
    const fd = fs.openSync(fsPath(this.root, entry.path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
    try {
      return length <= INLINE_BYTES ? fs.readvSync(fd, parts, position) : (await readv(fd, parts, position)).bytesRead
    } finally {
      fs.closeSync(fd)
    }
  }

  /** Stored files are read-only, so one that exists is made writable for as long as it takes to open it. */
  async #open(entry: FileEntry): Promise<number> {
    const { folder, root, stamps } = this.#options
    const path = under(root, entry.path)
    const mode = storedMode(entry.executable)
    const before = folder.lstat(path)
    const carry = stamps?.carry(entry, before)
    if (before?.isFile() && this.#isAnothers(path, before)) await this.#replaceByCopy(path)
    if (this.abandoned) throw new BcastdError('failed', 'the copy was removed from the store')
    if (before?.isFile()) folder.chmod(path, mode | 0o200)
    else if (before) folder.move(path, folder.strayPath(path))
    const flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | (before?.isFile() ? 0 : O_CREAT | O_EXCL)
    const fd = folder.change(path, (at) => fs.openSync(at, flags, mode))
    fs.fchmodSync(fd, mode)
    if (before) carry?.(fs.fstatSync(fd))
    return fd
  }

  /** Writing to a file that has a name outside the store, as after `cp -l`, would change somebody's own file. */
  #isAnothers(path: RawPath, stats: fs.Stats): boolean {
    const { nlink, ino } = stats
    const { folder } = this.#options
    if (!mayChange(stats)) return true
    if (nlink === 1) return false
    const inView = (view: RawPath) => folder.lstat(`${VIEWS}/${view}${path.slice(path.indexOf('/'))}`)?.ino === ino
    return nlink > 1 + folder.list(VIEWS).filter(inView).length
  }

  async #replaceByCopy(path: RawPath): Promise<void> {
    const { folder } = this.#options
    const copy = folder.strayPath(path)
    const [from, to] = [rawToBytes(folder.absolute(path)), rawToBytes(folder.absolute(copy))]
    try {
      await copyFile(from, to, COPYFILE_EXCL | COPYFILE_FICLONE)
      if (!this.abandoned) folder.move(copy, path)
    } finally {
      fs.rmSync(to, { force: true })
    }
  }
}

/** A disk that fills up takes part of a write, and gives its error only for the next. */
async function writeExtent(fd: number, { position, length }: Extent, parts: Buffer[]): Promise<void> {
  for (let done = 0; done < length;) {
    const rest = done === 0 ? parts : skip(parts, done)
    done +=
      length <= INLINE_BYTES
        ? fs.writevSync(fd, rest, position + done)
        : (await writev(fd, rest, position + done)).bytesWritten
  }
}

function partsOf({ offset, length }: Extent, blocks: Buffer[]): Buffer[] {
  const parts: Buffer[] = []
  for (let at = offset; at < offset + length; at += parts.at(-1)!.length) {
    const within = at % BLOCK_SIZE
    parts.push(blocks[Math.floor(at / BLOCK_SIZE)]!.subarray(within, within + offset + length - at))
  }
  return parts
}

function skip(parts: Buffer[], bytes: number): Buffer[] {
  let left = bytes
  return parts.flatMap((part) => {
    left -= part.length
    return left >= 0 ? [] : [part.subarray(Math.max(0, part.length + left))]
  })
}
