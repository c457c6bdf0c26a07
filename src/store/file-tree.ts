import fs from 'node:fs'
import { promisify } from 'node:util'
import { Breather } from '../content/breather.ts'
import { BcastdError, errnoOf } from '../content/errors.ts'
import { storedMode } from '../content/folder.ts'
import { blocksIn } from '../content/hash.ts'
import type { Extent, Layout } from '../content/layout.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { FileEntry } from '../content/manifest.ts'
import { RangeSet } from '../content/range-set.ts'
import { fsPath, type RawPath } from '../content/raw-path.ts'

const { O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = fs.constants
const readv = promisify(fs.readv)
const writev = promisify(fs.writev)

/** Up to this, handing a call to the thread pool costs more than the call. */
const INLINE_BYTES = 8 * BLOCK_SIZE

export const cutShort = (): BcastdError =>
  new BcastdError('failed', 'a file in the store was deleted or cut short while it was being fetched: try again')

/**
 * Reads and writes runs of blocks as ranges of a broadcast's real files. Only the file that was written last stays
 * open, so open files are bounded, and a file that was replaced is never read through a stale descriptor.
 */
export class FileTree {
  readonly root: RawPath
  /** Its path may belong to a new copy by now. */
  abandoned = false
  readonly #layout: Layout
  #writing?: { entry: FileEntry; fd: number }
  /** How far each file that takes several writes has been written. Writing on past a cut would hide it as a hole. */
  readonly #lengths = new Map<FileEntry, number>()

  constructor(root: RawPath, layout: Layout) {
    this.root = root
    this.#layout = layout
  }

  /** Fills one buffer per block, from block `start` on. Returns the blocks that are not all on disk, padded with zeros. */
  async read(start: number, blocks: Buffer[]): Promise<RangeSet> {
    const breather = new Breather()
    const missing = new RangeSet()
    for (const extent of this.#layout.extents(start, start + blocks.length)) {
      const parts = partsOf(extent, blocks)
      const bytesRead = await this.#readExtent(extent, parts).catch((error: unknown) => {
        if (['ENOENT', 'ENOTDIR', 'ELOOP', 'EISDIR', 'EIO'].includes(errnoOf(error) ?? '')) return 0
        throw error
      })
      for (const part of skip(parts, bytesRead)) part.fill(0)
      if (bytesRead < extent.length) {
        const { offset, length } = extent
        missing.add(start + Math.floor((offset + bytesRead) / BLOCK_SIZE), start + blocksIn(offset + length))
        this.#lengths.delete(extent.entry)
      }
      await breather.step()
    }
    return missing
  }

  /** One at a time. Returns the files that it wrote to. */
  async write(start: number, blocks: Buffer[]): Promise<RawPath[]> {
    const breather = new Breather()
    const written: RawPath[] = []
    for (const extent of this.#layout.extents(start, start + blocks.length)) {
      await this.#writeExtent(extent, partsOf(extent, blocks))
      written.push(extent.entry.path)
      await breather.step()
    }
    return written
  }

  /** Gives a file its size and its mode. */
  resize(entry: FileEntry): void {
    const fd = this.openToWrite(entry)
    try {
      fs.ftruncateSync(fd, entry.size)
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

  /** Stored files are read-only, so one that exists already is made writable for as long as it takes to open it. */
  openToWrite(entry: FileEntry): number {
    if (this.abandoned) throw new BcastdError('failed', 'the copy was removed from the store')
    const path = fsPath(this.root, entry.path)
    const open = () => fs.openSync(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o600)
    let fd: number
    try {
      fd = open()
    } catch (error) {
      if (errnoOf(error) === 'EACCES') fs.chmodSync(path, 0o600)
      else if (['ELOOP', 'EISDIR'].includes(errnoOf(error) ?? '')) fs.rmSync(path, { recursive: true })
      else throw error
      fd = open()
    }
    fs.fchmodSync(fd, storedMode(entry.executable))
    return fd
  }

  async #readExtent({ entry, position, length }: Extent, parts: Buffer[]): Promise<number> {
    const fd = fs.openSync(fsPath(this.root, entry.path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
    try {
      return length <= INLINE_BYTES ? fs.readvSync(fd, parts, position) : (await readv(fd, parts, position)).bytesRead
    } finally {
      fs.closeSync(fd)
    }
  }

  async #writeExtent({ entry, position, length }: Extent, parts: Buffer[]): Promise<void> {
    if (this.#writing?.entry !== entry) this.rest()
    const { fd } = (this.#writing ??= { entry, fd: this.openToWrite(entry) })
    const before = this.#lengths.get(entry) ?? 0
    this.#lengths.delete(entry)
    if (before > 0 && fs.fstatSync(fd).size < before) throw cutShort()
    // A disk that fills up takes part of a write, and gives its error only for the next.
    for (let done = 0; done < length;) {
      const rest = done === 0 ? parts : skip(parts, done)
      done +=
        length <= INLINE_BYTES
          ? fs.writevSync(fd, rest, position + done)
          : (await writev(fd, rest, position + done)).bytesWritten
    }
    if (entry.size > BLOCK_SIZE) this.#lengths.set(entry, Math.max(before, position + length))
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
