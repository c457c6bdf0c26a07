import fc from 'fast-check'
import { expect, test } from 'vitest'
import { hashBlocks, pieceIdOf, toHex } from '../../src/content/hash.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'
import { PieceHasher } from '../../src/content/piece-hasher.ts'
import { sample } from '../support/samples.ts'

const PIECE_SIZE = 2 * BLOCK_SIZE
const chunkSize = fc.oneof(fc.constantFrom(0, 1, BLOCK_SIZE - 1, BLOCK_SIZE, PIECE_SIZE), fc.nat(2 * PIECE_SIZE))

test('hashes do not depend on how the bytes were cut into chunks', () => {
  const property = fc.property(fc.array(chunkSize, { maxLength: 6 }), (sizes) => {
    const chunks = sizes.map((size, seed) => sample(size, seed))
    const hasher = new PieceHasher(PIECE_SIZE)
    const taken = chunks.map((chunk) => {
      hasher.update(chunk)
      return hasher.takeHashes()
    })
    hasher.end()

    const bytes = Buffer.concat(chunks)
    const pieceIds = Array.from({ length: Math.ceil(bytes.length / PIECE_SIZE) }, (_, piece) =>
      pieceIdOf(hashBlocks(bytes.subarray(piece * PIECE_SIZE, (piece + 1) * PIECE_SIZE))),
    )
    expect(toHex(Buffer.concat([...taken, hasher.takeHashes()]))).toBe(toHex(hashBlocks(bytes)))
    expect(toHex(hasher.pieceIds)).toBe(pieceIds.join(''))
  })
  fc.assert(property)
})
