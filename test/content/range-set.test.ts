import fc from 'fast-check'
import { expect, test } from 'vitest'
import { RangeSet } from '../../src/base/range-set.ts'

const SPAN = 40
const numbers = Array.from({ length: SPAN + 1 }, (_, value) => value)
const edits = fc.array(fc.tuple(fc.boolean(), fc.nat(SPAN), fc.nat(SPAN)), { maxLength: 12 })
const members = (set) => numbers.filter((value) => set.has(value))

function build(steps) {
  const set = new RangeSet()
  const model = new Set()
  for (const [adds, start, end] of steps) {
    set[adds ? 'add' : 'delete'](start, end)
    for (let value = start; value < end; value++) model[adds ? 'add' : 'delete'](value)
  }
  return { set, model }
}

test('behaves like a set of numbers, and keeps its ranges apart', () => {
  fc.assert(
    fc.property(edits, fc.nat(SPAN), (steps, from) => {
      const { set, model } = build(steps)
      expect(members(set)).toEqual(numbers.filter((value) => model.has(value)))
      expect(set.size).toBe(model.size)
      expect(set.next(from)).toBe(numbers.find((value) => value >= from && model.has(value)) ?? Infinity)
      expect(set.nextAbsent(from)).toBe(numbers.find((value) => value >= from && !model.has(value)))
      expect(members(RangeSet.fromEdges(set.edges))).toEqual(members(set))
    }),
    { numRuns: 500 },
  )
})

test('intersects and subtracts like a set of numbers', () => {
  fc.assert(
    fc.property(edits.map(build), edits.map(build), (a, b) => {
      expect(members(a.set.intersect(b.set))).toEqual(members(a.set).filter((value) => b.model.has(value)))
      expect(members(a.set.minus(b.set))).toEqual(members(a.set).filter((value) => !b.model.has(value)))
    }),
    { numRuns: 500 },
  )
})

test.each([[[1]], [[2, 1]], [[1, 1]], [[0, 5, 5, 6]]])('refuses the edges %j', (edges) => {
  expect(() => RangeSet.fromEdges(edges)).toThrow('rising pairs')
})
