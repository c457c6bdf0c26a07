import { expect, test } from 'vitest'
import { decodeValue, encodeValue } from '../../src/client/values/codec.ts'

test('a value of more than 2 GiB is read back', () => {
  const weights = new Uint8Array(2 ** 31 + 1).fill(7, -1)
  const [read, after] = decodeValue(encodeValue([weights, Uint8Array.of(9)], 'v8'), 'v8') as Uint8Array[]
  expect([read.length, read.at(-1), after[0]]).toEqual([weights.length, 7, 9])
})

test('JSON that fits in a string, but whose bytes are too many to decode, is refused', () => {
  expect(() => void encodeValue('€'.repeat(180e6), 'json')).toThrow(/512 MiB or more/)
})
