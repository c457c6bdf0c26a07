import { expect, test } from 'vitest'
import { Checker, type Printed, RECOVERY_MS } from './checker.ts'
import { Conditions } from './conditions.ts'
import { Trend } from './trend.ts'

const NOW = 100_000
const attempt = { node: 1, operation: 'get', startedAt: NOW }
const failure = (code: string) => ({ code, message: '' })

function printed(changes: Partial<Printed> = {}): Printed {
  const names = { name: 'broadcast_0', digest: 'aa', ref: 'broadcast_0@aa' }
  return {
    ...names,
    kind: 'file',
    content: 'right',
    printedAt: NOW,
    publisher: 0,
    pinnedOn: new Set(),
    fate: 'live',
    ...changes,
  }
}

function broken(play: (checker: Checker, conditions: Conditions) => void): string[] {
  const conditions = new Conditions(3)
  const checker = new Checker(conditions)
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

test('a name may be printed twice only across a fault', () => {
  const twice = (sides: number[]) =>
    broken((checker, conditions) => {
      conditions.divide(sides, 0)
      checker.published(attempt, printed())
      checker.published(attempt, printed({ digest: 'bb', publisher: 1 }))
    })
  expect([twice([0, 0, 0]), twice([0, 1, 0])]).toEqual([['names'], []])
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
