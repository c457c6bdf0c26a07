import { open, writeFile } from 'node:fs/promises'
import { BcastdError } from '../base/errors.ts'
import { BufferPool } from '../blocks/buffer-pool.ts'
import { folderPaths, storedMode } from '../content/folder.ts'
import { asBuffer, fromHex, hashBlocks, pieceIdOf } from '../content/hash.ts'
import { BLOCK_SIZE, HASH_SIZE, MIB } from '../content/limits.ts'
import { encodeManifest } from '../content/manifest-codec.ts'
import { isPlainName, type RawPath, rawToBytes, rawToText } from '../content/raw-path.ts'
import type { Draft } from './draft.ts'

export interface IngestOptions {
  kind: 'file' | 'value'
  name: RawPath
  encoding: string
  pieceSize: number
  /** When it is known, a body that will not fit is refused before it is read. */
  size?: number
}

const CHUNK_SIZE = MIB
const chunkPool = new BufferPool(CHUNK_SIZE, 2)

/** Fills a draft from one stream of bytes. Each chunk is hashed while the thread pool writes it. */
export async function fillDraft(draft: Draft, body: AsyncIterable<Uint8Array>, options: IngestOptions): Promise<void> {
  const { kind, name, encoding, pieceSize } = options
  if (!isPlainName(name)) throw new BcastdError('usage', `${JSON.stringify(rawToText(name))} is not a plain file name`)
  const paths = folderPaths(draft.folder)
  const data = await open(rawToBytes(paths.root(name)), 'wx')
  const hashFile = await open(paths.hashes, 'wx').catch((error: unknown) =>
    data.close().then(() => Promise.reject(error)),
  )
  const pieceHashesSize = (pieceSize / BLOCK_SIZE) * HASH_SIZE
  const pieceIds: string[] = []
  let hashes = Buffer.alloc(0)
  let size = 0
  const endPiece = async () => {
    const ofPiece = hashes.subarray(0, pieceHashesSize)
    hashes = hashes.subarray(pieceHashesSize)
    pieceIds.push(pieceIdOf(ofPiece))
    await hashFile.writeFile(ofPiece)
  }

  try {
    for await (const chunk of rechunk(body)) {
      size += chunk.length
      if (size > draft.size) await draft.reserve(size)
      const writing = data.writeFile(chunk)
      hashes = Buffer.concat([hashes, hashBlocks(chunk)])
      await writing
      while (hashes.length >= pieceHashesSize) await endPiece()
    }
    if (hashes.length > 0) await endPiece()
    await data.chmod(storedMode(false))
  } finally {
    await Promise.all([data.close(), hashFile.close()])
  }
  const entries = [{ type: 'file' as const, path: '', size, executable: false }]
  await writeFile(
    paths.manifest,
    encodeManifest({ kind, name, encoding, pieceSize, entries, pieceIds: fromHex(pieceIds.join('')) }),
  )
}

/** Whole chunks, and a shorter last one. Each is valid only until the next is asked for. */
async function* rechunk(body: AsyncIterable<Uint8Array>): AsyncIterable<Buffer> {
  const chunk = chunkPool.take()
  try {
    let filled = 0
    for await (const part of body) {
      for (let taken = 0; taken < part.length;) {
        const copied = asBuffer(part).copy(chunk, filled, taken)
        taken += copied
        filled += copied
        if (filled < CHUNK_SIZE) continue
        yield chunk
        filled = 0
      }
    }
    if (filled > 0) yield chunk.subarray(0, filled)
  } finally {
    chunkPool.give(chunk)
  }
}
