import { expect, test } from 'vitest'
import { Checker, MENDING_MS, type Printed, RECOVERY_MS } from './checker.ts'
import { Conditions } from './conditions.ts'
import { Trend } from './trend.ts'

const NOW = 1_000_000
const attempt = { node: 1, operation: 'get', startedAt: NOW }
const failure = (code: string) => ({ code, message: '' })

function printed(changes: Partial<Printed> = {}): Printed {
  const names = { name: 'broadcast_0', digest: 'aa', ref: 'broadcast_0@aa' }
  return {
    ...names,
    kind: 'file',
    content: 'right',
    printedAt: NOW,
    endsAt: Infinity,
    publisher: 0,
    damage: new Map(),
    pinnedOn: new Set(),
    fate: 'live',
    ...changes,
  }
}

function broken(play: (checker: Checker, conditions: Conditions) => void): string[] {
  const conditions = new Conditions(3)
  const checker = new Checker(conditions, { now: () => NOW })
  play(checker, conditions)
  return checker.violations.map(({ promised }) => promised)
}

test('only the published bytes pass', () => {
  expect(broken((checker) => checker.fetched(attempt, printed(), 'right'))).toEqual([])
  expect(broken((checker) => checker.fetched(attempt, printed(), 'wrong'))).toEqual(['bytes'])
})

test('a fetch may fail only while every holder is, or was lately, out of reach', () => {
  const after = (fault: (conditions: Conditions) => void, broadcast = printed()) =>
    broken((checker, conditions) => {
      fault(conditions)
      checker.failed(attempt, failure('unreachable'), broadcast)
    })
  const partitionUntil = (end: number) => (conditions: Conditions) => {
    conditions.divide([0, 1, 0], 0)
    conditions.divide([0, 0, 0], end)
  }
  expect(after(() => {})).toEqual(['fetches'])
  expect(after((conditions) => conditions.down(0))).toEqual([])
  expect(after((conditions) => conditions.down(0), printed({ pinnedOn: new Set([2]) }))).toEqual(['fetches'])
  expect(after((conditions) => conditions.divide([0, 1, 0], 0))).toEqual([])
  expect(after((conditions) => conditions.divide([0, 0, 1], 0))).toEqual(['fetches'])
  expect(after(partitionUntil(NOW - 1))).toEqual([])
  expect(after(partitionUntil(NOW - RECOVERY_MS))).toEqual(['fetches'])
})

test.for([
  ['hung', 'fetches'],
  ['failed', 'survival'],
  ['no-daemon', 'survival'],
  ['destroyed', 'names'],
  ['ambiguous', 'names'],
])('no partition excuses a call that ends as %s', ([code, promised]) => {
  const violations = broken((checker, conditions) => {
    conditions.divide([0, 1, 0], 0)
    checker.failed(attempt, failure(code), printed())
  })
  expect(violations).toEqual([promised])
})

test('a name is neither forgotten nor given other bytes', () => {
  expect(broken((checker) => checker.failed(attempt, failure('unknown'), printed()))).toEqual(['names'])
  const changes = broken((checker) => {
    for (const digest of ['aa', 'aa', 'bb']) checker.resolved(attempt, printed({ digest }))
  })
  expect(changes).toEqual(['names'])
})

test('one name never gives two contents, not even on two sides of a partition', () => {
  const across = (second: (checker: Checker) => void) =>
    broken((checker, conditions) => {
      conditions.divide([0, 1, 0], 0)
      checker.published({ ...attempt, node: 0 }, printed())
      second(checker)
    })
  expect(across((checker) => checker.published(attempt, printed({ digest: 'bb', publisher: 1 })))).toEqual(['names'])
  expect(across((checker) => checker.resolved(attempt, printed({ digest: 'bb' })))).toEqual(['names'])
  expect(across((checker) => checker.resolved(attempt, printed()))).toEqual([])
})

test('a ttl excuses a destroyed name only once it has ended, and never what a tag points at', () => {
  const ending = (endsAt: number) =>
    broken((checker) => checker.failed(attempt, failure('destroyed'), printed({ endsAt })))
  expect([ending(NOW + 1), ending(NOW)]).toEqual([['names'], []])
  const tagged = (fate: Printed['fate'], outcome: string) =>
    broken((checker) => {
      checker.published(attempt, printed({ endsAt: 0, fate }))
      checker.tagged('prod', printed(), outcome)
    })
  expect([tagged('live', 'live'), tagged('live', 'destroyed'), tagged('destroyed', 'destroyed')]).toEqual([
    [],
    ['tags'],
    [],
  ])
})

test("a follower's link must lead to a whole version, unless a user destroyed that", () => {
  const leadsTo = (content: string, changes?: Partial<Printed>) =>
    broken((checker, conditions) => {
      conditions.down(1)
      checker.followed(attempt, printed(changes), content)
    })
  expect(leadsTo('right')).toEqual([])
  expect(leadsTo('ENOENT')).toEqual(['links'])
  expect(leadsTo('ENOENT', { endsAt: 0 })).toEqual(['links'])
  expect(leadsTo('ENOENT', { fate: 'doubtful' })).toEqual([])
})

test('damage and a missing store excuse a link only there, and only until it was mended or could have been', () => {
  const LONG_AGO = NOW - MENDING_MS - 1
  const after = (damage: [node: number, at: number][], play?: Parameters<typeof broken>[0]) =>
    broken((checker, conditions) => {
      play?.(checker, conditions)
      const spoiled = printed({ damage: new Map(damage.map(([node, at]) => [node, { at, until: Infinity }])) })
      checker.followed(attempt, spoiled, 'wrong')
    })
  expect(after([[1, NOW - 2]])).toEqual([])
  expect(after([[2, NOW - 2]])).toEqual(['links'])
  expect(
    after([[1, NOW - 2]], (checker) => checker.followed({ ...attempt, startedAt: NOW - 1 }, printed(), 'right')),
  ).toEqual(['links'])
  expect(after([[1, LONG_AGO]])).toEqual(['links'])
  expect(after([[1, LONG_AGO]], (_, conditions) => conditions.down(0))).toEqual([])
  expect(after([], (_, conditions) => conditions.moveStore(1, 'away', NOW - 2))).toEqual([])
  expect(after([], (_, conditions) => conditions.moveStore(1, 'away', LONG_AGO))).toEqual(['links'])
})

test('what a reader spoiled is never handed out again', () => {
  const violations = broken((checker) => {
    const broadcast = printed()
    checker.damaged(1, broadcast)
    checker.readInPlace(attempt, broadcast, 'with an added file')
    checker.fetched(attempt, broadcast, 'changed')
  })
  expect(violations).toEqual(['bytes', 'bytes'])
})

test("a publisher's copy must outlast a missing store and an older database", () => {
  const after = (fault: (checker: Checker, conditions: Conditions) => void) =>
    broken((checker, conditions) => {
      const broadcast = printed({ printedAt: 10 })
      checker.published(attempt, broadcast)
      fault(checker, conditions)
      checker.failed(attempt, failure('unreachable'), broadcast)
    })
  const storeAwayFrom = (since: number) => (checker: Checker, conditions: Conditions) => {
    conditions.moveStore(0, 'back', 30)
    checker.lostStore(0, since)
  }
  expect(after((checker) => checker.lostRecords(0, 0))).toEqual(['fetches'])
  expect(after(storeAwayFrom(20))).toEqual(['fetches'])
  expect(after(storeAwayFrom(0))).toEqual([])
  expect(after((_, conditions) => conditions.moveStore(0, 'away', 20))).toEqual([])
})

test('steady growth is a leak, and warming up is not', () => {
  const excesses = (at: (second: number) => number) => {
    const trend = new Trend()
    for (let second = 0; second < 600; second++)
      trend.add(0, { residentMiB: at(second), peakMiB: 0, openFiles: at(second) })
    return trend.excesses([0], 600_000)
  }
  expect(excesses((second) => Math.min(50 + second, 150))).toEqual([])
  expect(excesses((second) => 50 + second / 4)).toHaveLength(2)
})
