import { bisect, type Range, RangeSet } from '../base/range-set.ts'
import { asBuffer, blocksIn } from '../content/hash.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import { demand } from './malformed.ts'

export const SEGMENT_BLOCKS = 64
/** The most of the target that one segment rebuilds. No segment is longer than this itself. */
export const SEGMENT_SIZE = SEGMENT_BLOCKS * BLOCK_SIZE
/** Enough for the largest broadcast, with a short last piece in each of the most files. */
export const MAX_SEGMENTS = 2 ** 21

const MAGIC = Buffer.from('bcpatch1')
export const HEADER_SIZE = MAGIC.length + 4
const ROW_SIZE = 8

export interface IndexRow {
  /** How many bytes of the target the segment rebuilds. */
  size: number
  /** Its own length, or 0 if it is left out. */
  length: number
}

export interface PlacedSegment extends IndexRow {
  /** Of its first byte in the target. */
  address: number
  /** Of its first byte in the patch. */
  position: number
}

export const sizeOfIndex = (segments: number): number => HEADER_SIZE + segments * ROW_SIZE

export function encodeIndex(rows: IndexRow[]): Buffer {
  const bytes = Buffer.alloc(sizeOfIndex(rows.length))
  bytes.writeUInt32LE(rows.length, MAGIC.copy(bytes))
  for (const [row, { size, length }] of rows.entries())
    bytes.writeUInt32LE(length, bytes.writeUInt32LE(size, sizeOfIndex(row)))
  return bytes
}

/** The start of a patch, which says where each segment lies and what it rebuilds. */
export class PatchIndex {
  /** The target's blocks that the patch rebuilds. */
  readonly covered = new RangeSet()
  readonly #segments: PlacedSegment[] = []

  /** `read` gives bytes `start` up to `end` of the patch, or fewer if it is shorter. */
  static async read(read: (start: number, end: number) => Promise<Uint8Array>): Promise<PatchIndex> {
    const header = asBuffer(await read(0, HEADER_SIZE))
    demand(header.length === HEADER_SIZE && MAGIC.equals(header.subarray(0, MAGIC.length)), 'its format is unknown')
    const count = header.readUInt32LE(MAGIC.length)
    demand(count <= MAX_SEGMENTS, 'it has too many segments')
    const rows = asBuffer(await read(HEADER_SIZE, sizeOfIndex(count)))
    demand(rows.length === count * ROW_SIZE, 'its index is cut short')
    return new PatchIndex(rows)
  }

  private constructor(rows: Buffer) {
    let [block, position] = [0, HEADER_SIZE + rows.length]
    for (let at = 0; at < rows.length; at += ROW_SIZE) {
      const [size, length] = [rows.readUInt32LE(at), rows.readUInt32LE(at + 4)]
      demand(size > 0 && size <= SEGMENT_SIZE && length <= SEGMENT_SIZE, 'a segment has an impossible size')
      if (length > 0) {
        this.#segments.push({ size, length, address: block * BLOCK_SIZE, position })
        this.covered.add(block, block + blocksIn(size))
      }
      block += blocksIn(size)
      position += length
    }
  }

  /** The bytes of the patch that rebuild these blocks of the target. */
  bytesFor([start, end]: Range): Range {
    const segments = this.segmentsIn(start * BLOCK_SIZE, end * BLOCK_SIZE)
    const last = segments.at(-1)
    return last ? [segments[0]!.position, last.position + last.length] : [0, 0]
  }

  /** Those that rebuild any of the target from address `start` up to `end`. */
  segmentsIn(start: number, end: number): PlacedSegment[] {
    const segments = this.#segments
    return segments.slice(
      bisect(segments.length, (index) => segments[index]!.address + segments[index]!.size > start),
      bisect(segments.length, (index) => segments[index]!.address >= end),
    )
  }
}
