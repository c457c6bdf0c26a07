import { hashAt, hashBlocks, pieceIdOf } from '../../content/hash.ts'
import { HASH_SIZE, MAX_HASHED_PIECES } from '../../content/limits.ts'
import { broadcastPath } from '../calls.ts'
import type { Connection } from '../connection.ts'
import type { Selection } from './selection.ts'

/** What the blocks must hash to. The daemon supplies that, and the manifest's piece ids prove it. */
export class BlockHashes {
  readonly #connection: Connection
  readonly #ref: string
  readonly #selection: Selection
  readonly #signal?: AbortSignal
  /** By piece, from the last answer only. */
  readonly #known = new Map<number, Buffer>()

  constructor(connection: Connection, ref: string, selection: Selection, signal?: AbortSignal) {
    this.#connection = connection
    this.#ref = ref
    this.#selection = selection
    this.#signal = signal
  }

  /** Whether `bytes` are the blocks from `start` on. Those up to `readyEnd` are likely to be asked about next. */
  async match(bytes: Buffer, { start, readyEnd }: { start: number; readyEnd: number }): Promise<boolean> {
    const { layout } = this.#selection
    const piece = layout.pieceOf(start)
    if (!this.#known.has(piece)) await this.#ask(piece, layout.pieceOf(readyEnd - 1) + 1)
    const found = hashBlocks(bytes)
    const offset = (start - layout.blocksOfPiece(piece)[0]) * HASH_SIZE
    const expected = this.#known.get(piece)?.subarray(offset, offset + found.length)
    return expected?.equals(found) ?? false
  }

  async #ask(first: number, end: number): Promise<void> {
    const { layout, manifest } = this.#selection
    const count = Math.min(end - first, MAX_HASHED_PIECES)
    const call = { path: broadcastPath(this.#ref, 'hashes'), query: { piece: first, count }, signal: this.#signal }
    const answer = await this.#connection.receive(call, async (response) => Buffer.concat(await response.toArray()))
    const offsetOf = (block: number) => (block - layout.blocksOfPiece(first)[0]) * HASH_SIZE
    this.#known.clear()
    for (let piece = first; piece < first + count; piece++) {
      const hashes = answer.subarray(...layout.blocksOfPiece(piece).map(offsetOf))
      if (pieceIdOf(hashes) === hashAt(manifest.pieceIds, piece)) this.#known.set(piece, hashes)
    }
  }
}
