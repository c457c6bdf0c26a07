import { constants, fchmodSync, fchownSync, fstatSync } from 'node:fs'
import { errnoOf } from '../../base/errors.ts'
import type { TimeSlice } from '../../base/time-slice.ts'
import { writeFully } from '../../base/write-fully.ts'
import { storedMode } from '../../content/folder.ts'
import { hashBlocks } from '../../content/hash.ts'
import { BLOCK_SIZE } from '../../content/limits.ts'
import { fsPath, type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { pathError, readFully, shown, withFile } from '../disk.ts'
import { locate, type SourceFile } from './source.ts'
import { changed, stampOf } from './stamp.ts'

/** Small enough to stay in the processor's cache between reading, hashing and writing. */
export const COPY_BLOCKS = 32

/** Some blocks of one piece: the unit of work of a snapshot. */
export interface CopyRun {
  firstBlock: number
  size: number
  parts: { entry: SourceFile; position: number; offset: number; length: number }[]
}

export interface Destination {
  root: RawPath
  /** Whom the files must be given to, where that is not this process's user. */
  owner?: { uid: number; gid: number }
}

/** Opens a file of the draft for `write`. Until it is sealed, it is this user's alone. */
export function writeInDraft(path: Buffer, write: (fd: number) => void): void {
  withFile(path, constants.O_WRONLY | constants.O_CREAT | constants.O_NOFOLLOW, write, 0o600)
}

/** Makes a file what the store expects. Nobody but root can open it for writing afterwards. */
export function seal(fd: number, { executable }: { executable: boolean }, { owner }: Destination): void {
  fchmodSync(fd, storedMode(executable))
  if (owner) fchownSync(fd, owner.uid, owner.gid)
}

/** Copies runs one at a time through one buffer, so what is hashed is exactly what is written. */
export class RunCopier {
  readonly #destination: Destination
  readonly #timeSlice: TimeSlice
  readonly #buffer = Buffer.allocUnsafeSlow(COPY_BLOCKS * BLOCK_SIZE)

  constructor(destination: Destination, timeSlice: TimeSlice) {
    this.#destination = destination
    this.#timeSlice = timeSlice
  }

  /** Returns the blocks' hashes. A file that lies wholly in the run is sealed too. */
  async copy({ size, parts }: CopyRun): Promise<Uint8Array> {
    for (const { entry, position, offset, length } of parts) {
      const bytes = this.#buffer.subarray(offset, offset + length)
      readUnchanged(entry, bytes, position)
      writeInDraft(fsPath(this.#destination.root, entry.path), (fd) => {
        writeFully(fd, bytes, position)
        if (length === entry.size) seal(fd, entry, this.#destination)
      })
      await this.#timeSlice.step()
    }
    return hashBlocks(this.#buffer.subarray(0, size))
  }
}

/** Fills `bytes`, and fails unless the file is still as the walk found it. */
export function readUnchanged(file: SourceFile, bytes: Uint8Array = new Uint8Array(), position = 0): void {
  const from = locate(file)
  try {
    // Opening must not block if a FIFO has taken the file's place.
    withFile(rawToBytes(from), constants.O_RDONLY | constants.O_NONBLOCK, (fd) => {
      if (!readFully(fd, bytes, position) || stampOf(fstatSync(fd, { bigint: true })) !== file.stamp) {
        throw changed(shown(from))
      }
    })
  } catch (error) {
    throw errnoOf(error) === 'ENOENT' ? changed(shown(from)) : pathError(error, 'read', from)
  }
}
