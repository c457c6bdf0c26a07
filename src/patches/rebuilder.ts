import fs from 'node:fs'
import { LRUCache } from 'lru-cache'
import { errnoOf } from '../base/errors.ts'
import { bisect } from '../base/range-set.ts'
import { blocksIn } from '../content/hash.ts'
import { BLOCK_SIZE, KIB, MIB } from '../content/limits.ts'
import { type RawPath, rawToBytes } from '../content/raw-path.ts'
import { add } from './differences.ts'
import { demand, MalformedPatch } from './malformed.ts'
import { PatchIndex, type PlacedSegment, SEGMENT_SIZE } from './patch-index.ts'
import { type Edit, MAX_EDIT_SIZE, parseSegment, type Segment, type Span } from './segment.ts'
import { type Reader, type Version, VersionReader } from './version.ts'

const { O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = fs.constants

/** For the unpacked segments of a whole chain. */
const CACHE_SIZE = 64 * MIB
const CACHED_PER_PATCH = 4
/**
 * Each patch of a chain may ask the one before it for many small parts, so the work could multiply without end. For
 * each segment that is rebuilt, a patch may handle this many bytes. A read counts as `READ_COST` of them.
 */
const WORK_PER_PATCH = 512 * MIB
const READ_COST = 4 * KIB

export interface Chain {
  base: Version
  /** Their files, oldest first. The last needs only its index and the segments that are asked for. */
  patches: RawPath[]
}

/** What the patches of one chain share. */
interface Shared {
  cache: LRUCache<PlacedSegment, Segment>
  workLeft: number
}

/** Reads the target of a chain of patches. No version in between is ever whole, in memory or on disk. */
export class Rebuilder implements Disposable {
  readonly #base: VersionReader
  readonly #patches: PatchReader[] = []
  readonly #shared: Shared

  /** If a patch is missing or its index is malformed, the result rebuilds nothing. */
  static async open({ base, patches }: Chain): Promise<Rebuilder> {
    const rebuilder = new Rebuilder(base, patches.length)
    try {
      for (const path of patches) await rebuilder.#addPatch(path)
    } catch (error) {
      rebuilder[Symbol.dispose]()
      if (!isBadData(error)) throw error
    }
    return rebuilder
  }

  private constructor(base: Version, patchCount: number) {
    this.#base = new VersionReader(base)
    const limits = { max: CACHED_PER_PATCH * patchCount, maxSize: CACHE_SIZE }
    this.#shared = { cache: new LRUCache({ ...limits, sizeCalculation: ({ weight }) => weight }), workLeft: 0 }
  }

  /** Fills `into` from block `start` on, unchecked. Returns false if the patch leaves that out, or is malformed. */
  rebuild(start: number, into: Uint8Array): boolean {
    const last = this.#patches.at(-1)
    if (!last?.index.covered.covers(start, start + blocksIn(into.length))) return false
    this.#shared.workLeft = WORK_PER_PATCH * this.#patches.length * Math.ceil(into.length / SEGMENT_SIZE)
    try {
      last.read(start * BLOCK_SIZE, into)
      return true
    } catch (error) {
      if (!isBadData(error)) throw error
      return false
    }
  }

  [Symbol.dispose](): void {
    for (const { fd } of this.#patches.splice(0)) fs.closeSync(fd)
    this.#base[Symbol.dispose]()
  }

  async #addPatch(path: RawPath): Promise<void> {
    const fd = fs.openSync(rawToBytes(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
    try {
      const index = await PatchIndex.read(async (start, end) => readAt(fd, start, end - start))
      this.#patches.push(new PatchReader(fd, index, this.#patches.at(-1) ?? this.#base, this.#shared))
    } catch (error) {
      fs.closeSync(fd)
      throw error
    }
  }
}

/** One patch's target. Segments that are left out read as zeros. */
class PatchReader implements Reader {
  readonly fd: number
  readonly index: PatchIndex
  readonly #base: Reader
  readonly #shared: Shared
  readonly #scratch = Buffer.alloc(MAX_EDIT_SIZE)

  constructor(fd: number, index: PatchIndex, base: Reader, shared: Shared) {
    this.fd = fd
    this.index = index
    this.#base = base
    this.#shared = shared
  }

  read(address: number, into: Uint8Array): void {
    let filled = 0
    for (const placed of this.index.segmentsIn(address, address + into.length)) {
      const start = Math.max(0, placed.address - address)
      into.fill(0, filled, start)
      filled = Math.min(into.length, placed.address + placed.size - address)
      this.#readSegment(placed, address + start - placed.address, into.subarray(start, filled))
    }
    into.fill(0, filled)
  }

  #readSegment(placed: PlacedSegment, from: number, into: Uint8Array): void {
    const segment = this.#shared.cache.get(placed) ?? this.#load(placed)
    const gather = (start: number, bytes: Uint8Array) => this.#gather(segment, placed.address, start, bytes)
    gather(from, into)
    for (const edit of overlapping(segment.edits, from, from + into.length)) {
      const [start, end] = [edit.start - from, edit.end - from]
      this.#spend(end - start)
      if (start >= 0 && end <= into.length) add(into.subarray(start, end), edit.coding, edit.streams)
      else this.#addPart(edit, Math.max(0, -start), into.subarray(Math.max(0, start), end), gather)
    }
  }

  /** Fills `into` as the segment's stretches say, from its byte `from` on. */
  #gather({ stretches }: Segment, address: number, from: number, into: Uint8Array): void {
    for (const { start, end, shift, literal } of overlapping(stretches, from, from + into.length)) {
      const first = Math.max(from, start)
      const part = into.subarray(first - from, end - from)
      this.#spend(READ_COST)
      if (literal) part.set(literal.subarray(first - start, first - start + part.length))
      else this.#base.read(address + first + shift, part)
    }
  }

  /** Edits `part`, which starts `offset` bytes into the edit. */
  #addPart(edit: Edit, offset: number, part: Uint8Array, gather: (start: number, into: Uint8Array) => void): void {
    const whole = this.#scratch.subarray(0, edit.end - edit.start)
    whole.set(part, offset)
    // An element's lower bytes may carry into those that were asked for.
    const element = offset - (offset % edit.coding.width)
    if (element < offset) gather(edit.start + element, whole.subarray(element, offset))
    add(whole, edit.coding, edit.streams)
    part.set(whole.subarray(offset, offset + part.length))
  }

  #load(placed: PlacedSegment): Segment {
    const segment = parseSegment(readAt(this.fd, placed.position, placed.length), placed.size)
    this.#spend(placed.length + segment.weight)
    this.#shared.cache.set(placed, segment)
    return segment
  }

  #spend(work: number): void {
    this.#shared.workLeft -= work
    demand(this.#shared.workLeft >= 0, 'it takes too much work')
  }
}

const isBadData = (error: unknown): boolean => error instanceof MalformedPatch || errnoOf(error) !== undefined

function readAt(fd: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length)
  return bytes.subarray(0, fs.readSync(fd, bytes, 0, length, position))
}

const overlapping = <Each extends Span>(spans: Each[], start: number, end: number): Each[] =>
  spans.slice(
    bisect(spans.length, (index) => spans[index]!.end > start),
    bisect(spans.length, (index) => spans[index]!.start >= end),
  )
