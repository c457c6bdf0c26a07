import fc from 'fast-check'
import { expect, test } from 'vitest'
import { BcastdError } from '../../src/base/errors.ts'
import { isTag, nameOf, parsePieceReference, parseReference, pieceNameOf } from '../../src/content/reference.ts'

const digest = 'ab'.repeat(32)

test.each([
  ['broadcast_3', { type: 'name', number: 3 }],
  ['broadcast_3\r\n', { type: 'name', number: 3 }],
  ['broadcast_0@AB1', { type: 'name', number: 0, digestPrefix: 'ab1' }],
  [digest.toUpperCase(), { type: 'digest', digest }],
  ['team/model:v1.2', { type: 'tag', tag: 'team/model:v1.2' }],
])('reads %j', (text, reference) => {
  expect(parseReference(text)).toEqual(reference)
})

test.each(['', 'broadcast_', 'broadcast-3', 'broadcast_03', 'broadcast_3@', 'broadcast_3@xyz', '-rf', 'a b'])(
  'refuses %j',
  (text) => {
    expect(() => parseReference(text)).toThrow('a name such as broadcast_3')
  },
)

test('names and pieces read back, and are never tags', () => {
  fc.assert(
    fc.property(fc.nat(), fc.nat(), (number, piece) => {
      const name = nameOf(number)
      expect(parseReference(name)).toEqual({ type: 'name', number })
      expect(parsePieceReference(pieceNameOf(name, piece))).toEqual({ ref: name, piece })
      expect([name, pieceNameOf(name, piece)].some(isTag)).toBe(false)
    }),
  )
})

test('any text is a reference or a usage error', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), fc.constantFrom('', 'broadcast_', 'broadcast_1@'), (text, start) => {
      try {
        expect(['name', 'digest', 'tag']).toContain(parseReference(start + text).type)
      } catch (error) {
        expect(error).toBeInstanceOf(BcastdError)
      }
    }),
  )
})
