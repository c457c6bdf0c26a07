import { generateKeyPairFromSeed } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { FORGET_MS, Roll, WRITE_OFF_MS } from '../../src/mesh/membership/roll.ts'

const keys = Array.from({ length: 20 }, (_, seed) => generateKeyPairFromSeed('Ed25519', Buffer.alloc(32, seed)))
const ids = (await Promise.all(keys)).map((key) => peerIdFromPrivateKey(key).toString())

function rollOf(self: string, members: string[]): Roll {
  const roll = new Roll(self, [], 0)
  for (const id of members) if (id !== self) roll.meet(id, id, 0)
  return roll
}

const missing = (roll: Roll) => roll.all().flatMap(({ id, state }) => (state === 'missing' ? id : []))

test('only a majority writes the others off, however many newcomers join a side and whoever restarts', () => {
  const member = fc.record({ side: fc.nat(2), restarts: fc.boolean() })
  fc.assert(
    fc.property(fc.array(member, { minLength: 2, maxLength: 12 }), fc.nat(8), (members, newcomers) => {
      const cluster = ids.slice(0, members.length)
      for (const [index, { side, restarts }] of members.entries()) {
        const near = cluster.filter((_, other) => members[other].side === side)
        let roll = rollOf(ids[index], cluster)
        for (const id of cluster) if (!near.includes(id)) roll.lose(id, 0)
        if (restarts) {
          roll = new Roll(ids[index], structuredClone(roll.all()), 0)
          for (const id of near) if (id !== ids[index]) roll.meet(id, id, 0)
        }
        for (const id of ids.slice(12, 12 + newcomers)) roll.meet(id, id, 0)

        roll.review(WRITE_OFF_MS - 1)
        expect(missing(roll)).toHaveLength(cluster.length - near.length)
        roll.review(WRITE_OFF_MS)
        expect(missing(roll).length === 0).toBe(near.length > cluster.length / 2)
      }
    }),
  )
})

test('a goodbye settles a tie, but gives a minority nothing', () => {
  const [self, second, third] = ids
  const ofTwo = rollOf(self, [second])
  ofTwo.seeOff(second, 0)
  expect(missing(ofTwo)).toEqual([])

  const ofThree = rollOf(self, [second, third])
  ofThree.lose(third, 0)
  ofThree.seeOff(second, 0)
  ofThree.review(WRITE_OFF_MS)
  expect(missing(ofThree)).toEqual([second, third])
})

test('a survivor of two waits for the other until it is replaced or long gone', () => {
  const [self, lost, successor] = ids
  const [patient, relieved] = [rollOf(self, [lost]), rollOf(self, [lost])]
  for (const roll of [patient, relieved]) roll.lose(lost, 0)
  patient.review(FORGET_MS - 1)
  expect(missing(patient)).toEqual([lost])
  patient.review(FORGET_MS)
  relieved.meet(successor, lost, 0)
  expect([...missing(patient), ...missing(relieved)]).toEqual([])
})
