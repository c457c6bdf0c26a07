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

/** The rolls of members that have all met and reported to each other. */
function clusterOf(starts: number[]): Roll[] {
  const rolls = starts.map((startedAt, index) => new Roll(ids[index], [], 0, startedAt))
  for (const [a, roll] of rolls.entries())
    for (const [b, other] of rolls.entries()) if (a !== b) meet(roll, a, other, b)
  return rolls
}

function meet(roll: Roll, index: number, other: Roll, otherIndex: number): void {
  roll.meet(ids[otherIndex], ids[otherIndex], 0)
  roll.hear(ids[otherIndex], other.reportTo(ids[index]))
}

const restarted = (roll: Roll, index: number, startedAt: number) =>
  new Roll(ids[index], structuredClone(roll.all()), 0, startedAt)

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

test('of two equal sides, exactly the one whose member has run longest writes the other off', () => {
  const pair = fc.tuple(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 4 }))
  fc.assert(
    fc.property(fc.array(pair, { minLength: 1, maxLength: 5 }), (pairs) => {
      const starts = pairs.flat()
      const prevailing = clusterOf(starts).flatMap((roll, index) => {
        for (const other of starts.keys()) if (other % 2 !== index % 2) roll.lose(ids[other], 0)
        roll.review(WRITE_OFF_MS)
        return missing(roll).length === 0 ? index : []
      })
      expect(prevailing).toEqual([...starts.keys()].filter((index) => index % 2 === prevailing[0] % 2))
      expect(prevailing.map((index) => starts[index])).toContain(Math.min(...starts))
    }),
  )
})

test('a member that was seen off wins no tie when it comes back, even with a clock that is behind', () => {
  const [senior, junior] = clusterOf([10, 20])
  junior.seeOff(ids[0], 0)
  const back = restarted(senior, 0, 5)
  back.review(WRITE_OFF_MS)
  expect([missing(junior), missing(back)]).toEqual([[], [ids[1]]])
})

test('a goodbye settles no tie that the leaver could win by joining the missing', () => {
  const [, , third] = clusterOf([10, 20, 30, 40])
  third.lose(ids[1], 0)
  third.seeOff(ids[0], 0)
  expect(missing(third)).toEqual([ids[0], ids[1]])
})

test('a member that was written off wins nothing with the help of one that went on without it', () => {
  const [outcast, , helper] = clusterOf([10, 20, 30])
  for (const id of [ids[1], ids[2]]) outcast.lose(id, 0)
  helper.lose(ids[0], 0)
  helper.review(WRITE_OFF_MS)
  helper.lose(ids[1], WRITE_OFF_MS)
  meet(helper, 2, outcast, 0)
  meet(outcast, 0, helper, 2)
  for (const roll of [outcast, helper]) roll.review(2 * WRITE_OFF_MS)
  expect([missing(outcast), missing(helper)]).toEqual([[ids[1]], [ids[1]]])
})

test("a voter's write-off is taken over only for a member that has not been met since the start", () => {
  const [voter, running] = clusterOf([10, 20, 30])
  const back = restarted(running, 1, 40)
  voter.seeOff(ids[2], 0)
  running.lose(ids[2], 0)
  for (const roll of [running, back]) meet(roll, 1, voter, 0)
  expect([missing(running), missing(back)]).toEqual([[ids[2]], []])
})
