import fc from 'fast-check'
import { expect, test } from 'vitest'
import { RangeSet } from '../../src/base/range-set.ts'
import { parseByteRange } from '../../src/daemon/control/byte-range.ts'
import { cellsOf, MAX_CELLS } from '../../src/daemon/fleet/piece-cells.ts'
import { isWithdrawn } from '../../src/daemon/fleet/withdrawn.ts'
import { createLog } from '../../src/daemon/log.ts'
import { isOwnHost } from '../../src/daemon/monitor/hosts.ts'

test.each([
  ['bytes=0-9', [0, 10]],
  ['bytes=90-', [90, 100]],
  ['bytes=90-500', [90, 100]],
  ['bytes=-10', [90, 100]],
  ['bytes=-500', [0, 100]],
  ['bytes=100-', 'unsatisfiable'],
  ['bytes=-0', 'unsatisfiable'],
  ['bytes=9-0', undefined],
  ['bytes=0-1,5-6', undefined],
  ['lines=1-2', undefined],
])('the range %s of 100 bytes is %j', (header, range) => {
  expect(parseByteRange(header, 100)).toEqual(range)
})

test('a range never reaches outside the file', () => {
  const bound = fc.oneof(fc.constant(''), fc.nat(200), fc.bigInt({ min: 0n }))
  fc.assert(
    fc.property(bound, bound, fc.nat(100), (first, last, size) => {
      const range = parseByteRange(`bytes=${first}-${last}`, size)
      return typeof range !== 'object' || (0 <= range[0] && range[0] < range[1] && range[1] <= size)
    }),
  )
})

test('the map of pieces has a bounded size, and shows a run as whole or empty only if it is', () => {
  expect(cellsOf(RangeSet.of(1, 3), 4)).toBe('0990')
  expect(cellsOf(new RangeSet(), 0)).toBe('')
  expect(cellsOf(RangeSet.of(0, 1), 1_000_000)).toBe('1'.padEnd(MAX_CELLS, '0'))
  expect(cellsOf(RangeSet.of(1, 1_000_000), 1_000_000)).toBe('8'.padEnd(MAX_CELLS, '9'))
})

test.each([
  ['a b', false],
  ['a b c d', false],
  ['a b a!', true],
  ['a b a', true],
  ['a b a! c', true],
  ['a b c b!', false],
  ['a b c d c!', true],
  ['a c', true],
])('after the moves %s, where ! is a rollback, b is withdrawn: %s', (story, withdrawn) => {
  const moves = story.split(' ').map(([name, mark]) => ({ name, digest: name, rollback: mark === '!' }))
  expect(isWithdrawn('b@b', moves.reverse())).toBe(withdrawn)
})

test('the status page answers to addresses and private names, but not to public ones', () => {
  const own = ['127.0.0.1', '[::1]', 'localhost', 'worker-3', 'bcastd.default.svc.cluster.local', 'Status.example.com']
  expect(own.filter((host) => !isOwnHost(host, 'status.example.com'))).toEqual([])
  const foreign = ['example.com', 'example.com.', 'localhost.example.com', '127.0.0.1.example.com']
  expect(foreign.filter((host) => isOwnHost(host, '0.0.0.0'))).toEqual([])
})

test('logs are JSON, or readable on a terminal, and names cannot steer that terminal', () => {
  const filename = 'a\u001b[2J\u009b\n\u202Eb'
  const logged = (isTTY: boolean) => {
    let text = ''
    createLog('info', { isTTY, write: (line) => (text += line) }).info({ filename, size: 3 }, `stored ${filename}`)
    return text
  }
  expect(JSON.parse(logged(false))).toMatchObject({ level: 'info', filename, msg: `stored ${filename}` })
  expect(logged(true)).toMatch(/^\d\d:\d\d:\d\d info {2}stored a.* filename=.* size=3\n$/)
  for (const isTTY of [true, false]) expect(logged(isTTY)).toMatch(/^[ -~]+\n$/)
})
