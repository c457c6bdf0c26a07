import { bisect, type Range, RangeSet } from '../base/range-set.ts'
import { blocksIn, pieceIdOf, fromHex } from './hash.ts'
import { BLOCK_SIZE, HASH_SIZE } from './limits.ts'
import { type Entry, type FileEntry, isFile, sizeOf } from './manifest.ts'

export interface PlacedFile {
  entry: FileEntry
  /** The address of its first byte. Block `n` starts at address `n * BLOCK_SIZE`. */
  address: number
}

/** The part of one file that lies in some run of blocks. */
export interface Extent {
  entry: FileEntry
  /** Where it starts in the file. */
  position: number
  /** Where it starts, counted from the run's first byte. */
  offset: number
  length: number
}

export function countPieces(entries: Entry[], pieceSize: number): number {
  let pieces = 0
  let packed = 0
  for (const entry of entries) {
    const size = sizeOf(entry)
    if (size < pieceSize) packed += size
    else pieces += Math.ceil(size / pieceSize)
  }
  return pieces + Math.ceil(packed / pieceSize)
}

function* filesOfSize(entries: Entry[], atLeast: number, below: number): Generator<FileEntry> {
  for (const entry of entries) if (isFile(entry) && entry.size >= atLeast && entry.size < below) yield entry
}

/**
 * Where each file's bytes lie among blocks and pieces. Files smaller than a piece come first, packed end to end.
 * Each larger file then starts and ends its own pieces, so it has the same piece ids in every broadcast.
 */
export class Layout {
  /** The files that have bytes, by rising address. */
  readonly files: PlacedFile[] = []
  readonly size: number = 0
  readonly blockCount: number = 0
  readonly #entries: Entry[]
  readonly #firstBlocks: number[] = []
  readonly #pieceSizes: number[] = []

  constructor({ entries, pieceSize }: { entries: Entry[]; pieceSize: number }) {
    this.#entries = entries
    const large = [...filesOfSize(entries, pieceSize, Infinity)]
    for (const group of [filesOfSize(entries, 1, pieceSize), ...large.map((file) => [file])]) {
      let size = 0
      for (const entry of group) {
        this.files.push({ entry, address: this.blockCount * BLOCK_SIZE + size })
        size += entry.size
      }
      for (let done = 0; done < size; done += pieceSize) {
        this.#firstBlocks.push(this.blockCount + done / BLOCK_SIZE)
        this.#pieceSizes.push(Math.min(pieceSize, size - done))
      }
      this.size += size
      this.blockCount += blocksIn(size)
    }
  }

  get pieceCount(): number {
    return this.#firstBlocks.length
  }

  get allBlocks(): RangeSet {
    return RangeSet.of(0, this.blockCount)
  }

  pieceOf(block: number): number {
    return bisect(this.pieceCount, (piece) => this.#firstBlocks[piece]! > block) - 1
  }

  blocksOfPiece(piece: number): Range {
    return [this.#firstBlocks[piece]!, this.#firstBlocks[piece + 1] ?? this.blockCount]
  }

  sizeOfPiece(piece: number): number {
    return this.#pieceSizes[piece]!
  }

  /** Only a piece's last block can be short. */
  sizeOfBlock(block: number): number {
    const piece = this.pieceOf(block)
    return Math.min(BLOCK_SIZE, this.sizeOfPiece(piece) - (block - this.#firstBlocks[piece]!) * BLOCK_SIZE)
  }

  sizeOfBlocks(blocks: Iterable<Range>): number {
    let bytes = 0
    for (const { start, end } of this.splitByPiece(blocks))
      bytes += (end - start - 1) * BLOCK_SIZE + this.sizeOfBlock(end - 1)
    return bytes
  }

  /** Cuts ranges where pieces end. Within a piece, bytes follow each other with no gap. */
  *splitByPiece(blocks: Iterable<Range>): Generator<{ piece: number; start: number; end: number }> {
    for (const [first, last] of blocks) {
      for (let start = first, piece = this.pieceOf(first); start < Math.min(last, this.blockCount); piece++) {
        const end = Math.min(last, this.blocksOfPiece(piece)[1])
        yield { piece, start, end }
        start = end
      }
    }
  }

  /** Runs of at most `maxBlocks`, none of which leaves its piece. */
  *runs(blocks: Iterable<Range>, maxBlocks: number): Generator<Range> {
    for (const { start, end } of this.splitByPiece(blocks)) {
      for (let from = start; from < end; from += maxBlocks) yield [from, Math.min(end, from + maxBlocks)]
    }
  }

  /** The blocks that hold any byte of these entries. */
  blocksOfEntries(entries: Entry[]): RangeSet {
    if (entries === this.#entries) return this.allBlocks
    const chosen = new Set(entries)
    return new RangeSet(this.files.filter(({ entry }) => chosen.has(entry)).map((file) => this.blocksOfFile(file)))
  }

  /** The blocks that hold bytes `start` up to `end` of a file. */
  blocksOfFile({ entry, address }: PlacedFile, start = 0, end = entry.size): Range {
    return [Math.floor((address + start) / BLOCK_SIZE), blocksIn(address + end)]
  }

  /** The places in `files` of those that have bytes in blocks `start` up to `end`. */
  filesOfBlocks(start: number, end: number): Range {
    const { files } = this
    return [
      bisect(files.length, (index) => files[index]!.address + files[index]!.entry.size > start * BLOCK_SIZE),
      bisect(files.length, (index) => files[index]!.address >= end * BLOCK_SIZE),
    ]
  }

  /** The parts of files that make up blocks `start` up to `end`, in order. */
  *extents(start: number, end: number): Generator<Extent> {
    const from = start * BLOCK_SIZE
    const to = end * BLOCK_SIZE
    const [first, last] = this.filesOfBlocks(start, end)
    for (let index = first; index < last; index++) {
      const { entry, address } = this.files[index]!
      const begin = Math.max(from, address)
      yield {
        entry,
        position: begin - address,
        offset: begin - from,
        length: Math.min(to, address + entry.size) - begin,
      }
    }
  }

  /** One piece's share of the hashes of all blocks. */
  hashesOfPiece(piece: number, blockHashes: Uint8Array): Uint8Array {
    const [start, end] = this.blocksOfPiece(piece)
    return blockHashes.subarray(start * HASH_SIZE, end * HASH_SIZE)
  }

  /** A manifest's `pieceIds`, from the hashes of all blocks. */
  pieceIdsFrom(blockHashes: Uint8Array): Buffer<ArrayBuffer> {
    return Buffer.concat(
      this.#firstBlocks.map((_, piece) => fromHex(pieceIdOf(this.hashesOfPiece(piece, blockHashes)))),
    )
  }
}
