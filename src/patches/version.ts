import fs from 'node:fs'
import { LRUCache } from 'lru-cache'
import { errnoOf } from '../base/errors.ts'
import { bisect } from '../base/range-set.ts'
import { Layout } from '../content/layout.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import type { Manifest } from '../content/manifest.ts'
import { fsPath, type RawPath } from '../content/raw-path.ts'

const { O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = fs.constants
const OPEN_FILES = 8

/** One broadcast's files on this machine. */
export interface Version {
  manifest: Pick<Manifest, 'entries' | 'pieceSize'> & { pieceIds: Uint8Array }
  /** Entries' paths start here. */
  root: RawPath
}

/** A version's bytes, by their addresses in its layout. */
export interface Reader {
  /** Fills all of `into`. Addresses that hold nothing give zeros, also those before the start and past the end. */
  read(address: number, into: Uint8Array): void
}

/** What cannot be read counts as zeros too. The blocks that come of it fail their hashes, and are fetched. */
export class VersionReader implements Reader, Disposable {
  readonly layout: Layout
  readonly #root: RawPath
  readonly #descriptors = new LRUCache<RawPath, number>({
    max: OPEN_FILES,
    memoMethod: (path) => fs.openSync(fsPath(this.#root, path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK),
    dispose: (fd) => fs.closeSync(fd),
  })

  constructor({ manifest, root }: Version) {
    this.layout = new Layout(manifest)
    this.#root = root
  }

  /** The address after its last block. */
  get end(): number {
    return this.layout.blockCount * BLOCK_SIZE
  }

  read(address: number, into: Uint8Array): void {
    const { files } = this.layout
    let filled = 0
    let index = bisect(files.length, (place) => files[place]!.address + files[place]!.entry.size > address)
    for (; index < files.length && files[index]!.address < address + into.length; index++) {
      const { entry, address: first } = files[index]!
      const start = Math.max(0, first - address)
      const end = Math.min(into.length, first + entry.size - address)
      if (filled < start) into.fill(0, filled, start)
      filled = start + this.#readFile(entry.path, address + start - first, into.subarray(start, end))
    }
    if (filled < into.length) into.fill(0, filled)
  }

  [Symbol.dispose](): void {
    this.#descriptors.clear()
  }

  #readFile(path: RawPath, position: number, into: Uint8Array): number {
    try {
      return fs.readSync(this.#descriptors.memo(path), into, 0, into.length, position)
    } catch (error) {
      if (errnoOf(error) === undefined) throw error
      return 0
    }
  }
}

/** For reads that are used at once: each overwrites the last. */
export class Window {
  readonly #reader: Reader
  #buffer = Buffer.alloc(0)

  constructor(reader: Reader) {
    this.#reader = reader
  }

  at(address: number, length: number): Buffer {
    if (length > this.#buffer.length) this.#buffer = Buffer.allocUnsafeSlow(length)
    const bytes = this.#buffer.subarray(0, length)
    this.#reader.read(address, bytes)
    return bytes
  }
}
