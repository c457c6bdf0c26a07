interface Group {
  open: number
  close: number
  /** Lazy, since a sequence can be of any length. */
  choices: Iterable<string>
}

/** The words that a shell makes of `a{b,c}` and `{01..16}`, one step at a time: each may have more braces in it. */
export function expandOnce(word: string): Iterable<string> | undefined {
  const group = firstGroup(word)
  return group && replace(word, group)
}

function* replace(word: string, { open, close, choices }: Group): Generator<string> {
  for (const choice of choices) yield word.slice(0, open) + choice + word.slice(close + 1)
}

/** Braces that hold neither a comma nor a sequence are plain text. */
function firstGroup(word: string): Group | undefined {
  /** For each brace that is open, its place and those of its commas. */
  const unclosed: number[][] = []
  let first: Group | undefined
  for (let at = 0; at < word.length; at++) {
    if (word[at] === '\\') at++
    else if (word[at] === '{') unclosed.push([at])
    else if (word[at] === ',') unclosed.at(-1)?.push(at)
    else if (word[at] === '}') {
      const [open, ...commas] = unclosed.pop() ?? []
      if (open === undefined || (first && first.open < open)) continue
      const choices = commas.length > 0 ? between(word, [open, ...commas, at]) : sequence(word.slice(open + 1, at))
      if (choices) first = { open, close: at, choices }
    }
  }
  return first
}

function* between(word: string, marks: number[]): Generator<string> {
  for (let index = 1; index < marks.length; index++) yield word.slice(marks[index - 1]! + 1, marks[index])
}

const NUMBERS = /^(-?\d{1,15})\.\.(-?\d{1,15})(?:\.\.-?(\d{1,15}))?$/
const LETTERS = /^([a-zA-Z])\.\.([a-zA-Z])(?:\.\.-?(\d{1,15}))?$/

function sequence(body: string): Iterable<string> | undefined {
  const [, from, to, by] = NUMBERS.exec(body) ?? LETTERS.exec(body) ?? []
  if (from === undefined || to === undefined) return undefined
  const step = Number(by) || 1
  if (LETTERS.test(body)) return count(from.charCodeAt(0), to.charCodeAt(0), step, String.fromCharCode)
  const width = [from, to].some((end) => /^-?0\d/.test(end)) ? Math.max(from.length, to.length) : 0
  const padded = (value: number) =>
    value < 0 ? `-${String(-value).padStart(width - 1, '0')}` : String(value).padStart(width, '0')
  return count(Number(from), Number(to), step, padded)
}

function* count(from: number, to: number, step: number, show: (value: number) => string): Generator<string> {
  for (let gone = 0; gone <= Math.abs(to - from); gone += step) yield show(from < to ? from + gone : from - gone)
}
