import { refusal } from './refusal.ts'

const NUMBER = String.raw`\d+(?:_\d+)*(?:\.\d+)?|\.\d+`
const AMOUNT = new RegExp(String.raw`^(${NUMBER})\s*(?:([kmgtp])(i)?)?(b|bytes?|bits?)?$`, 'i')
const PER_SECOND = /\s*(\/\s*s(ec)?|(?<=b)ps)$/i
const DURATION_PART = new RegExp(String.raw`(${NUMBER})\s*([a-z]+)\s*`, 'gy')

const TIME_UNITS: [RegExp, number][] = [
  [/^(ms|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
]

const numberFrom = (digits: string): number => Number(digits.replaceAll('_', ''))

function refuse(typed: string | number, what: string, examples: string): never {
  const comma = /\d,\d/.test(String(typed)) ? ', with no comma' : ''
  throw refusal(String(typed), `is not ${what}: write it like ${examples}${comma}`)
}

/** `4MB` is decimal and `4MiB` is binary. A bare `4m` is binary too, as in Spark and Docker. */
function readAmount(text: string): { value: number; unit: string } | undefined {
  const [, digits, prefix, binary, unit = ''] = AMOUNT.exec(text) ?? []
  if (digits === undefined) return undefined
  const power = prefix ? 'kmgtp'.indexOf(prefix.toLowerCase()) + 1 : 0
  return { value: numberFrom(digits) * (binary || !unit ? 1024 : 1000) ** power, unit }
}

/** Bytes. */
export function parseSize(typed: string | number): number {
  const amount = readAmount(String(typed).trim())
  if (!amount || /bit/i.test(amount.unit)) refuse(typed, 'a size', '4m, 4MiB or 1.5GB')
  return Math.round(amount.value)
}

/** In lower case. */
export function parseSha256(typed: string): string {
  if (/^[0-9a-f]{64}$/i.test(typed)) return typed.toLowerCase()
  throw refusal(typed, 'is not a SHA-256: give the 64 hex digits that sha256sum prints')
}

/** Bytes per second. `100Mbit`, `100Mbps` and `100Mb/s` count bits; `50MB/s`, `50mb/s` and `50MBps` count bytes. */
export function parseRate(typed: string | number): number {
  const text = String(typed).trim()
  const amount = readAmount(text.replace(PER_SECOND, ''))
  if (!amount) refuse(typed, 'a rate', '100Mbit or 50MB/s')
  const inBits = /bit/i.test(amount.unit) || /bps$|[KMGTP]i?b\b/.test(text)
  return inBits ? amount.value / 8 : amount.value
}

/** Milliseconds. A number already is that; text without a unit is seconds, as for `sleep`. */
export function parseDuration(typed: string | number): number {
  const milliseconds = typeof typed === 'number' ? typed : readDuration(typed.trim().toLowerCase())
  if (!Number.isFinite(milliseconds) || milliseconds < 0) refuse(typed, 'a duration', '500ms, 30s, 10m, 1h30m or 7d')
  return Math.round(milliseconds)
}

function readDuration(text: string): number {
  const spelled = /^[\d._]+$/.test(text) ? `${text}s` : text
  if (spelled === '' || spelled.replace(DURATION_PART, '') !== '') return NaN
  let total = 0
  for (const [, digits = '', unit = ''] of spelled.matchAll(DURATION_PART)) {
    total += numberFrom(digits) * (TIME_UNITS.find(([spelling]) => spelling.test(unit))?.[1] ?? NaN)
  }
  return total
}
