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

const nest = (depth: number, wrap: (inner: unknown) => unknown): unknown =>
  Array.from({ length: depth }).reduce(wrap, 'core')

test.each<[string, (inner: unknown) => unknown]>([
  ['objects', (inner) => ({ inner })],
  ['arrays', (inner) => [inner]],
  ['arrays with properties', (inner) => Object.assign([], { inner })],
  ['maps', (inner) => new Map([[inner, 1]])],
  ['causes', (cause) => new Error('failed', { cause })],
])('nested %s are read back, or refused before a reader could run out of stack', (_, wrap) => {
  expect(roundTrip(nest(1200, wrap))).toBeTypeOf('object')
  expect(() => encodeValue(nest(2000, wrap), 'v8')).toThrow(/nested more than 1200 deep/)
})

test('depth is counted as the serializer meets it', () => {
  const chain: object[] = [{}]
  while (chain.length < 2000) chain.push({ previous: chain.at(-1) })
  expect(roundTrip(chain)).toHaveLength(2000)
  expect(() => encodeValue(chain.toReversed(), 'v8')).toThrow(/nested/)
})

test('what V8 would write but cannot read is refused', () => {
  const module = new WebAssembly.Module(Buffer.from('\0asm\x01\0\0\0'))
  expect(() => encodeValue({ module }, 'v8')).toThrow(/WebAssembly.Module/)
  // Memory that is never touched costs nothing.
  expect(() => encodeValue(new Float64Array(2 ** 29), 'v8')).toThrow(/4 GiB or more/)
  expect(() => encodeValue([new ArrayBuffer(2 ** 31), new Uint8Array(2 ** 31)], 'v8')).toThrow(/4 GiB or more/)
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
