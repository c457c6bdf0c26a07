import fc from 'fast-check'
import { expect, test } from 'vitest'
import { BcastdError } from '../../src/base/errors.ts'
import { GIB, MIB } from '../../src/content/limits.ts'
import { parseDialAddress, parseListenAddress } from '../../src/settings/address.ts'
import { parseDuration, parseRate, parseSize } from '../../src/settings/units.ts'

const PEER = `12D3KooW${'a'.repeat(44)}`

test.for<[string | number, number]>([
  [65_536, 65_536],
  ['0', 0],
  ['4m', 4 * MIB],
  ['4MiB', 4 * MIB],
  ['10Gi', 10 * GIB],
  [' 4 mib ', 4 * MIB],
  ['1.5 GB', 1.5e9],
  ['1.5\u00A0gb', 1.5e9],
  ['1_000 bytes', 1000],
])('the size %j is %d bytes', ([typed, bytes]) => expect(parseSize(typed)).toBe(bytes))

test.for<[string, number]>([
  ['100Mbit', 12.5e6],
  ['100 mbit/s', 12.5e6],
  ['100Mbps', 12.5e6],
  ['100mbps', 12.5e6],
  ['100Mb/s', 12.5e6],
  ['50MB/s', 50e6],
  ['50mb/s', 50e6],
  ['50MBps', 50e6],
  ['4MiB/s', 4 * MIB],
  ['4m', 4 * MIB],
])('the rate %j is %d bytes a second', ([typed, rate]) => expect(parseRate(typed)).toBe(rate))

test.for<[string | number, number]>([
  [250, 250],
  ['30', 30_000],
  ['500ms', 500],
  ['1.5s', 1500],
  ['1h30m', 5_400_000],
  ['1 hour 30 minutes', 5_400_000],
  ['7d', 604_800_000],
])('the duration %j is %d ms', ([typed, milliseconds]) => expect(parseDuration(typed)).toBe(milliseconds))

test.for(['', 'big', '-1', '4 m b', '4Mbit', '1,5GB', '1.000.000'])('%j is no size', (typed) => {
  expect(() => parseSize(typed)).toThrow('is not a size')
})

test.for(['', 'soon', '-1s', '1h30', '3 months', '1.2.3'])('%j is no duration', (typed) => {
  expect(() => parseDuration(typed)).toThrow('is not a duration')
})

test.for([
  ['10.0.0.1:4770', '/ip4/10.0.0.1/tcp/4770'],
  ['[::1]:4770', '/ip6/::1/tcp/4770'],
  ['seed.internal:4770', '/dns/seed.internal/tcp/4770'],
  [`/dns4/seed/tcp/1/p2p/${PEER}`, `/dns4/seed/tcp/1/p2p/${PEER}`],
])('%s is dialled as %s', ([typed, address]) => expect(parseDialAddress(typed!)).toBe(address))

test.for([
  ['10.0.0.1', 'is not an address'],
  ['http://seed:4770', 'is not an address'],
  ['/ip4/10.0.0.1/udp/4770', 'is not an address'],
  ['10.0.0.256:4770', 'has no valid host'],
  ['/ip4/seed/tcp/4770', 'use /dns4/ before a name'],
  ['seed:70000', 'above 65535'],
  ['seed:0', 'cannot be dialled'],
  [`/ip4/10.0.0.1/tcp/1/p2p/${PEER.slice(0, -3)}`, 'cut or mistyped peer id'],
])('the address %s is refused because it %s', ([typed, why]) => expect(() => parseDialAddress(typed!)).toThrow(why))

test('a node listens on an IP address, not a name', () => {
  expect(parseListenAddress('localhost:0')).toBe('/ip4/127.0.0.1/tcp/0')
  expect(() => parseListenAddress('seed:4770')).toThrow('listen on an IP address')
})

test('any text is either read or refused as wrong usage', () => {
  const nearMiss = fc.string({ unit: fc.constantFrom(...'0123456789._ kmMGibBtps/:[]-'.split('')) })
  fc.assert(
    fc.property(fc.oneof(fc.string(), nearMiss), (text) => {
      for (const parse of [parseSize, parseRate, parseDuration, parseDialAddress]) {
        let result: unknown
        try {
          result = parse(text)
        } catch (error) {
          expect(error).toBeInstanceOf(BcastdError)
        }
        expect(result).not.toBeNaN()
      }
    }),
    { numRuns: 1000 },
  )
})
