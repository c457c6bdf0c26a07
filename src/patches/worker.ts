// A thread that makes and applies patches. It is bundled by itself, as dist/patch-worker.js.
import { serveCalls } from '../base/workers.ts'
import { writeBlocks } from '../blocks/files.ts'
import type { Run } from '../blocks/jobs.ts'
import { blocksIn, hashBlocks, pieceIdOf } from '../content/hash.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import { estimatePatch, makePatch } from './make.ts'
import { type Chain, Rebuilder } from './rebuilder.ts'

let opening: Promise<Rebuilder> | undefined
/** One piece is rebuilt while the last is being written. */
const spareBuffers: Buffer[] = []

async function rebuild(start: number, { pieceId, size, place }: Run): Promise<Uint8Array | undefined> {
  const rebuilder = await opening
  const spare = spareBuffers.pop()
  const buffer = spare && spare.length >= size ? spare : Buffer.allocUnsafeSlow(size)
  try {
    const piece = buffer.subarray(0, size)
    if (!rebuilder?.rebuild(start, piece)) return undefined
    const hashes = hashBlocks(piece)
    if (pieceIdOf(hashes) !== pieceId) return undefined
    const blocks = Array.from({ length: blocksIn(size) }, (_, block) =>
      piece.subarray(block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE),
    )
    await writeBlocks(place, 0, blocks)
    // A copy, or the whole pool that the buffer came from would be posted with it.
    return new Uint8Array(hashes)
  } finally {
    spareBuffers.push(buffer)
  }
}

async function open(chain: Chain): Promise<void> {
  const earlier = opening
  opening = Rebuilder.open(chain)
  await Promise.all([opening, earlier?.then((rebuilder) => rebuilder[Symbol.dispose]())])
}

const served = { estimatePatch, makePatch, open, rebuild }
export type PatchWorker = typeof served
serveCalls(served)
