// A thread that makes and applies patches. It is bundled by itself, as dist/patch-worker.js.
import { parentPort } from 'node:worker_threads'
import { writeBlocks } from '../blocks/files.ts'
import { type Run, troubleOf } from '../blocks/jobs.ts'
import { blocksIn, hashBlocks, pieceIdOf } from '../content/hash.ts'
import { BLOCK_SIZE } from '../content/limits.ts'
import { estimatePatch, makePatch } from './make.ts'
import type { Reply, Request } from './patcher.ts'
import { Rebuilder } from './rebuilder.ts'

const port = parentPort!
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

async function serve(request: Request): Promise<unknown> {
  switch (request.type) {
    case 'estimate':
      return estimatePatch(request)
    case 'make':
      return makePatch(request)
    case 'rebuild':
      return rebuild(request.start, request.run)
    case 'open': {
      const earlier = opening
      opening = Rebuilder.open(request)
      return (await earlier)?.[Symbol.dispose]()
    }
  }
}

port.on('message', ({ id, request }: { id: number; request: Request }) => {
  serve(request).then(
    (result) => port.postMessage({ id, result } satisfies Reply),
    (error: unknown) => port.postMessage({ id, trouble: troubleOf(error) } satisfies Reply),
  )
})
