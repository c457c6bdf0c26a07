import fc from 'fast-check'
import { expect, test } from 'vitest'
import { countPieces, Layout } from '../../src/content/layout.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'

const pieceSize = 3 * BLOCK_SIZE
const nearAnEdge = fc
  .tuple(fc.nat(7), fc.integer({ min: -1, max: 1 }))
  .map(([blocks, off]) => Math.max(0, blocks * BLOCK_SIZE + off))
const sizes = fc.array(fc.oneof(nearAnEdge, fc.nat(100_000)), { maxLength: 12 })
const filesOf = (list) => list.map((size, index) => ({ type: 'file', path: `${index}`, size, executable: false }))

test('every byte of every file lies in exactly one block, with no gap inside a block', () => {
  fc.assert(
    fc.property(sizes, (list) => {
      const entries = filesOf(list)
      const layout = new Layout({ entries, pieceSize })
      const covered = new Map(entries.map((entry) => [entry, 0]))
      for (let block = 0; block < layout.blockCount; block++) {
        let filled = 0
        for (const { entry, position, offset, length } of layout.extents(block, block + 1)) {
          expect([position, offset]).toEqual([covered.get(entry), filled])
          covered.set(entry, position + length)
          filled += length
        }
        expect(filled).toBe(layout.sizeOfBlock(block))
      }
      expect([...covered.values()]).toEqual(list)
      expect(layout.sizeOfBlocks(layout.allBlocks)).toBe(layout.size)
      expect(layout.pieceCount).toBe(countPieces(entries, pieceSize))
    }),
  )
})

test('a file of a piece or more is cut the same way whatever surrounds it', () => {
  fc.assert(
    fc.property(sizes, fc.integer({ min: pieceSize, max: 4 * pieceSize }), (others, size) => {
      const cutsOf = (list) => {
        const entries = filesOf(list)
        const layout = new Layout({ entries, pieceSize })
        const blocks = layout.blocksOfEntries([entries[list.length >> 1]])
        return [...layout.splitByPiece(blocks)].map(({ piece }) => layout.sizeOfPiece(piece))
      }
      expect(cutsOf([...others, size, ...others])).toEqual(cutsOf([size]))
    }),
  )
})
