import fc from 'fast-check'
import { expect, test } from 'vitest'
import { RangeSet } from '../../src/base/range-set.ts'
import { Cursor } from '../../src/client/output/cursor.ts'
import { Layout } from '../../src/content/layout.ts'
import { BLOCK_SIZE } from '../../src/content/limits.ts'

test('each selected byte is given once, only when its block is ready, in whatever order blocks arrive', () => {
  const files = fc.array(fc.record({ size: fc.nat(20 * BLOCK_SIZE), selected: fc.boolean() }), { maxLength: 8 })
  const arrivals = fc.array(fc.tuple(fc.nat(100), fc.nat(30)))
  fc.assert(
    fc.property(files, arrivals, (files, arrivals) => {
      const entries = files.map((file, index) => ({ type: 'file', path: `${index}`, ...file }))
      const layout = new Layout({ entries, pieceSize: 4 * BLOCK_SIZE })
      const cursor = new Cursor({ layout, entries: entries.filter(({ selected }) => selected) })
      const given = new Map(entries.map((entry) => [entry, new RangeSet()]))
      const ready = new RangeSet()

      for (const [first, count] of [...arrivals, [0, layout.blockCount]]) {
        const runs = [...cursor.advance(ready.add(first, first + count))]
        for (const { entry, position: start, length } of runs.flatMap(({ wanted }) => wanted)) {
          const end = start + length
          const file = layout.files.find((placed) => placed.entry === entry)
          expect(ready.covers(...layout.blocksOfFile(file, start, end))).toBe(true)
          expect(given.get(entry).next(start)).toBeGreaterThanOrEqual(end)
          given.get(entry).add(start, end)
        }
      }
      for (const [{ size, selected }, bytes] of given) expect(bytes.edges).toEqual(selected && size ? [0, size] : [])
    }),
  )
})
