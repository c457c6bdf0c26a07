// Shell patterns. They are not turned into one regular expression, whose backtracking can take exponential time.
import { type RawPath, rawToExactText } from './raw-path.ts'

/** `*` among a name's characters, and `**` among a path's names. */
const ANY = Symbol('any run')
type Wild<Step> = (Step | typeof ANY)[]
/** Stands for one character. */
type Token = string | RegExp

/** One for each name of a path. */
export type Glob = Wild<Wild<Token>>

export const parseGlob = (names: RawPath[]): Glob => names.map((name) => (name === '**' ? ANY : parseName(name)))

/** A name by characters. A byte that is not UTF-8 counts as one. */
export type Spelling = ArrayLike<string>

export const spell = (name: RawPath): Spelling => (/[\x80-\xff]/.test(name) ? Array.from(rawToExactText(name)) : name)

export const matchesGlob = (glob: Glob, names: Spelling[]): boolean => matchesAll(glob, names, matchesName)

const matchesName = (tokens: Wild<Token>, name: Spelling): boolean => matchesAll(tokens, name, matchesCharacter)

const matchesCharacter = (token: Token, character: string): boolean =>
  typeof token === 'string' ? token === character : token.test(character)

/** Only the latest `ANY` is ever made to take more, so no step meets the same item twice. */
function matchesAll<Step, Item>(
  steps: Wild<Step>,
  items: ArrayLike<Item>,
  matches: (step: Step, item: Item) => boolean,
): boolean {
  let next = 0
  let afterAny = -1
  let anyEnd = 0
  for (let item = 0; item < items.length;) {
    const step = steps[next++]
    if (step === ANY) {
      afterAny = next
      anyEnd = item
    } else if (step !== undefined && matches(step, items[item]!)) {
      item++
    } else if (afterAny < 0) {
      return false
    } else {
      next = afterAny
      item = ++anyEnd
    }
  }
  while (steps[next] === ANY) next++
  return next === steps.length
}

/** A bracket expression, or one character. A lookahead and its backreference match without ever backtracking. */
const TOKEN = /\[(?=([!^]?))\1(?=(\]?(?:\[:[a-z]+:\]|\\.|[^\]])*))\2\]|\\?(.)/gsu
/** Within brackets: a class, a range, or one character. */
const MEMBER = /\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?/gsu

function parseName(name: RawPath): Wild<Token> {
  return Array.from(rawToExactText(name).matchAll(TOKEN), ([text, negation, members, character]) => {
    if (text === '*') return ANY
    if (text === '?') return /./su
    return character ?? new RegExp(`[${negation ? '^' : ''}${members!.replace(MEMBER, memberSource)}]`, 'u')
  })
}

const CLASSES = new Map(
  Object.entries({
    alnum: '\\p{Alphabetic}0-9',
    alpha: '\\p{Alphabetic}',
    blank: '\\t\\p{Zs}',
    cntrl: '\\p{Cc}',
    digit: '0-9',
    graph: '\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}',
    lower: '\\p{Lowercase}',
    print: '\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}\\p{Zs}',
    punct: '\\p{P}\\p{S}',
    space: '\\s',
    upper: '\\p{Uppercase}',
    xdigit: '0-9A-Fa-f',
  }),
)

/** An unknown class and a range that runs backwards match nothing. */
function memberSource(_: string, className: string | undefined, first: string, last = first): string {
  if (className) return CLASSES.get(className) ?? ''
  const [from, to] = [first.codePointAt(0)!, last.codePointAt(0)!]
  return from <= to ? `\\u{${from.toString(16)}}-\\u{${to.toString(16)}}` : ''
}
