import { createHash } from 'node:crypto'
import { fromHex, pieceIdOf } from './hash.ts'
import { BLOCK_SIZE } from './limits.ts'

/** Hashes one file's blocks and pieces as its bytes go by, in chunks of any size. It copies none of them. */
export class PieceHasher {
  readonly #pieceSize: number
  readonly #pieceIds: string[] = []
  #size = 0
  #block = createHash('sha256')
  /** The block hashes of the open piece, and of the finished ones that have not been taken. */
  readonly #open: string[] = []
  readonly #finished: Buffer[] = []

  constructor(pieceSize: number) {
    this.#pieceSize = pieceSize
  }

  get size(): number {
    return this.#size
  }

  get pieceIds(): Buffer<ArrayBuffer> {
    return fromHex(this.#pieceIds.join(''))
  }

  update(chunk: Uint8Array): void {
    for (let taken = 0; taken < chunk.length;) {
      const part = chunk.subarray(taken, taken + BLOCK_SIZE - (this.#size % BLOCK_SIZE))
      this.#block.update(part)
      taken += part.length
      this.#size += part.length
      if (this.#size % BLOCK_SIZE === 0) this.#endBlock()
      if (this.#size % this.#pieceSize === 0) this.#endPiece()
    }
  }

  end(): void {
    if (this.#size % BLOCK_SIZE > 0) this.#endBlock()
    if (this.#size % this.#pieceSize > 0) this.#endPiece()
  }

  /** The block hashes of the pieces that have been finished since the last call, end to end. */
  takeHashes(): Buffer {
    return Buffer.concat(this.#finished.splice(0))
  }

  #endBlock(): void {
    this.#open.push(this.#block.digest('hex'))
    this.#block = createHash('sha256')
  }

  #endPiece(): void {
    const hashes = fromHex(this.#open.splice(0).join(''))
    this.#finished.push(hashes)
    this.#pieceIds.push(pieceIdOf(hashes))
  }
}
