import fs from 'node:fs'
import { promisify } from 'node:util'
import { isMainThread } from 'node:worker_threads'
import { errnoOf } from '../base/errors.ts'
import { RangeSet } from '../base/range-set.ts'
import { TimeSlice } from '../base/time-slice.ts'
import { blocksIn } from '../content/hash.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import { fsPath, rawFromText } from '../content/raw-path.ts'
import { CopyFolder } from './copy-folder.ts'
import type { FileRange, Place } from './jobs.ts'
import { StampTable } from './stamp-table.ts'
import { changeFile } from './stored-file.ts'

const { O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = fs.constants
const readv = promisify(fs.readv)
const writev = promisify(fs.writev)

/** For a smaller write, the thread pool costs a worker more than the call does. */
const POOLED_FROM = 8 * BLOCK_SIZE
const NOT_THERE = ['ENOENT', 'ENOTDIR', 'ELOOP', 'EISDIR', 'ESPIPE', 'EIO', 'EACCES']

/**
 * Fills one buffer per block, from the place's block `first` on. Returns which of the buffers are not all on the disk,
 * and are padded with zeros.
 */
export async function readBlocks(place: Place, first: number, blocks: Buffer[]): Promise<RangeSet> {
  const timeSlice = new TimeSlice()
  const missing = new RangeSet()
  const folder = rawFromText(place.folder)
  for (const range of rangesOf(place, first, blocks)) {
    const { offset, length } = range
    const parts = partsOf(range, blocks)
    const bytesRead = await readRange(fsPath(folder, range.path), range, parts).catch((error: unknown) => {
      if (!NOT_THERE.includes(errnoOf(error) ?? '')) throw error
      // It may come back with its ctime unchanged, and must then be looked at again.
      new StampTable(place.stamps).void(range.stamp)
      return 0
    })
    if (bytesRead < length) {
      for (const part of skip(parts, bytesRead)) part.fill(0)
      missing.add(Math.floor((offset + bytesRead) / BLOCK_SIZE), blocksIn(offset + length))
    }
    await timeSlice.step()
  }
  return missing
}

/** Writes one buffer per block, from the place's block `first` on. */
export async function writeBlocks(place: Place, first: number, blocks: Buffer[]): Promise<void> {
  const timeSlice = new TimeSlice()
  const copy = { folder: new CopyFolder(place.folder), stamps: new StampTable(place.stamps) }
  for (const range of rangesOf(place, first, blocks)) {
    const isWhole = range.length === range.size
    await changeFile(copy, range, { isWhole }, (fd) => writeRange(fd, range, partsOf(range, blocks)))
    await timeSlice.step()
  }
}

/** The main thread leaves the disk to the pool. But a tiny file costs less to read or write than it did to open. */
const mayWaitFor = ({ size }: FileRange): boolean => !isMainThread || size <= BLOCK_SIZE

async function readRange(path: Buffer, range: FileRange, parts: Buffer[]): Promise<number> {
  const { position } = range
  const fd = fs.openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
  try {
    return mayWaitFor(range) ? fs.readvSync(fd, parts, position) : (await readv(fd, parts, position)).bytesRead
  } finally {
    fs.closeSync(fd)
  }
}

/** A disk that fills up takes part of a write, and gives its error only for the next. */
async function writeRange(fd: number, range: FileRange, parts: Buffer[]): Promise<void> {
  const { position, length } = range
  for (let done = 0; done < length;) {
    const rest = done === 0 ? parts : skip(parts, done)
    done +=
      mayWaitFor(range) && length < POOLED_FROM
        ? fs.writevSync(fd, rest, position + done)
        : (await writev(fd, rest, position + done)).bytesWritten
  }
}

/** The place's ranges, cut to these blocks and counted from their first byte. */
function* rangesOf({ ranges }: Place, first: number, blocks: Buffer[]): Generator<FileRange> {
  const [from, to] = [first * BLOCK_SIZE, (first + blocks.length) * BLOCK_SIZE]
  for (const range of ranges) {
    const [begin, end] = [Math.max(from, range.offset), Math.min(to, range.offset + range.length)]
    if (begin < end)
      yield { ...range, position: range.position + begin - range.offset, offset: begin - from, length: end - begin }
  }
}

function partsOf({ offset, length }: FileRange, blocks: Buffer[]): Buffer[] {
  const parts: Buffer[] = []
  for (let at = offset; at < offset + length; at += parts.at(-1)!.length) {
    const [block, within] = [blocks[Math.floor(at / BLOCK_SIZE)]!, at % BLOCK_SIZE]
    const end = within + offset + length - at
    parts.push(within === 0 && end >= block.length ? block : block.subarray(within, end))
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
