import fc from 'fast-check'
import { expect, test } from 'vitest'
import {
  chooseNeighbours,
  distance,
  estimateSize,
  nearestFirst,
  NEIGHBOURHOOD_SIZE,
  neighbourhoodBits,
  sharedBits,
} from '../../src/mesh/membership/keyspace.ts'
import { sample } from '../support/samples.ts'

const position = fc.integer({ min: 0, max: 2 ** 32 - 1 })
const cluster = (maxLength: number) =>
  fc
    .uniqueArray(position, { minLength: 2, maxLength, size: 'max' })
    .map((positions) => positions.map((position) => ({ id: String(position), position })))

test('in a small cluster a node chooses everyone', () => {
  fc.assert(
    fc.property(cluster(NEIGHBOURHOOD_SIZE + 1), ([self, ...others]) => {
      expect(chooseNeighbours(self.position, others)).toEqual(others)
    }),
  )
})

test('the size of a cluster is exact while it is small, and within a factor of 3 from the nearest nodes alone', () => {
  const placed = (count: number, seed: number) =>
    Array.from({ length: count }, (_, index) => ({
      id: `${index}`,
      position: sample(4, `${seed} ${index}`).readUInt32BE(),
    }))
  for (let seed = 0; seed < 5; seed++) {
    for (const size of [2, NEIGHBOURHOOD_SIZE + 1, 100, 2000]) {
      const [self, ...others] = placed(size, seed)
      const estimate = estimateSize(self.position, nearestFirst(others, self.position).slice(0, 2 * NEIGHBOURHOOD_SIZE))
      const factor = Math.max(estimate / size, size / estimate)
      expect(factor).toBeLessThanOrEqual(size < 100 ? 1 : 3)
    }
  }
})

test('a node chooses few, yet has a way towards any key that lies beyond its neighbourhood', () => {
  fc.assert(
    fc.property(cluster(500), position, ([self, ...others], key) => {
      const bits = neighbourhoodBits(self.position, others)
      const chosen = chooseNeighbours(self.position, others)
      expect(chosen.length).toBeLessThanOrEqual(NEIGHBOURHOOD_SIZE + 2 * bits)
      const isNearer = (node: typeof self) => distance(node.position, key) < distance(self.position, key)
      expect(chosen.some(isNearer)).toBe(others.some(isNearer))
    }),
  )
})

test('the nodes of a neighbourhood agree on its extent', () => {
  fc.assert(
    fc.property(cluster(200), (nodes) => {
      const bitsAt = (self: (typeof nodes)[0]) =>
        neighbourhoodBits(
          self.position,
          nodes.filter((node) => node !== self),
        )
      const bits = bitsAt(nodes[0])
      const neighbourhood = nodes.filter((node) => sharedBits(node.position, nodes[0].position) >= bits)
      expect(new Set(neighbourhood.map(bitsAt))).toEqual(new Set([bits]))
    }),
  )
})
