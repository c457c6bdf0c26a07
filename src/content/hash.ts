import { hash } from 'node:crypto'
import { BLOCK_SIZE, HASH_SIZE } from './limits.ts'

export const blocksIn = (bytes: number): number => Math.ceil(bytes / BLOCK_SIZE)

export const toHex = (bytes: Uint8Array): string => asBuffer(bytes).toString('hex')
export const fromHex = (hex: string): Buffer<ArrayBuffer> => Buffer.from(hex, 'hex')

/** The same memory, with Buffer's methods. */
export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length)

/** The SHA-256 of each block of `bytes`, end to end. */
export function hashBlocks(bytes: Uint8Array): Buffer {
  const hashes = Buffer.allocUnsafe(blocksIn(bytes.length) * HASH_SIZE)
  for (let block = 0; block * BLOCK_SIZE < bytes.length; block++) {
    hashes.write(sha256(bytes.subarray(block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE)), block * HASH_SIZE, 'hex')
  }
  return hashes
}

/** In hex, as all ids are held in memory: strings compare by value and cost the collector less than buffers. */
export const sha256 = (bytes: Uint8Array): string => hash('sha256', bytes)

/** The `index`th of some hashes that lie end to end. */
export const hashAt = (hashes: Buffer, index: number): string =>
  hashes.toString('hex', index * HASH_SIZE, (index + 1) * HASH_SIZE)

/** A piece's id is the hash of its blocks' hashes, so each byte is hashed once. */
export const pieceIdOf = (blockHashes: Uint8Array): string => sha256(blockHashes)

/** A manifest is hashed as one long piece, so it is checked, stored and advertised like any other. */
export const digestOf = (manifestBytes: Uint8Array): string => pieceIdOf(hashBlocks(manifestBytes))
