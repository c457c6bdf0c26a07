import { deepStrictEqual } from 'node:assert'
import { readFileSync } from 'node:fs'
import { Socket } from 'node:net'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { decodeValue, encodeValue } from '../../src/client/values/codec.ts'
import { awkwardValue } from './awkward-value.js'

const roundTrip = (value: unknown, encoding = 'v8'): any => decodeValue(encodeValue(value, encoding), encoding)

test('whatever structured clone carries comes back equal', () => {
  const kinds = { withBigInt: true, withDate: true, withMap: true, withSet: true, withTypedArray: true }
  fc.assert(
    fc.property(fc.anything(kinds), (value) => {
      expect(roundTrip(value)).toEqual(structuredClone(value))
    }),
  )
})

test.each(['node-20', 'node-24'])('a value written on %s is read', (writer) => {
  const value: any = decodeValue(readFileSync(new URL(`../fixtures/values/${writer}.v8`, import.meta.url)), 'v8')
  deepStrictEqual(value, awkwardValue())
  expect(value.self).toBe(value)
  expect(value.map.has(value.error.cause.cause)).toBe(true)
})

test("encoding leaves the caller's errors as they were", () => {
  const error = new Error('outer', { cause: 'inner' })
  expect(roundTrip([error])[0].cause).toBe('inner')
  expect(error.cause).toBe('inner')
})

test('a typed array has a buffer of its own', () => {
  const [, floats] = roundTrip(['padding', Float32Array.of(1, 2)])
  expect(new Float32Array(floats.buffer)).toEqual(Float32Array.of(1, 2))
})

test.each(['v8', 'json'])('%s refuses a function and a socket', (encoding) => {
  for (const value of [() => 1, { nested: [Math.max] }, new Socket()]) {
    expect(() => encodeValue(value, encoding)).toThrow(/must be created on each worker/)
  }
})

test('JSON refuses what it would lose', () => {
  expect(roundTrip({ a: [1, 'é', null] }, 'json')).toEqual({ a: [1, 'é', null] })
  for (const value of [new Map(), { a: new Set() }, Float32Array.of(1), 1n, undefined]) {
    expect(() => encodeValue(value, 'json')).toThrow(expect.objectContaining({ code: 'usage' }))
  }
})

test('bytes that are no value fail in one line', () => {
  for (const encoding of ['v8', 'json', 'pickle']) {
    expect(() => decodeValue(Buffer.from('{\nnonsense'), encoding)).toThrow(/^[^\n]+$/)
  }
})
