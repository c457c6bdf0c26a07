// Readers for single settings. Each takes the value as a file has it and as a variable spells it.
import { readFileSync } from 'node:fs'
import { BLOCK_SIZE, MAX_PIECE_SIZE, MAX_THREADS } from '../content/limits.ts'
import { parseEndpoint } from './address.ts'
import { refusal } from './refusal.ts'
import { parseDuration, parseSize } from './units.ts'

const UNLIMITED = /^(unlimited|none|off|infinity)$/i

export const splitList = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean)

/** Splits at the first `=`. */
export function splitPair(text: string): [string, string] {
  const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? []
  if (key === undefined) throw refusal(text, 'is not KEY=VALUE')
  return [key.trim(), value.trim()]
}

export function readSwitch(text: string): boolean {
  if (/^(true|yes|on|1)$/i.test(text)) return true
  if (/^(false|no|off|0)$/i.test(text)) return false
  throw refusal(text, 'is neither true nor false')
}

export function readPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text)
  throw refusal(text, 'is not a port from 0 to 65535')
}

export function readPieceSize(text: string): number {
  const size = parseSize(text)
  if (size > 0 && size <= MAX_PIECE_SIZE && size % BLOCK_SIZE === 0) return size
  throw refusal(text, `is ${size} bytes: a piece is a multiple of 64KiB, up to 64MiB, such as 4MiB`)
}

/** Zero is refused because it means "nothing" to some and "no limit" to others. */
export function readCap(text: string, parse: (text: string) => number): number {
  if (UNLIMITED.test(text)) return Infinity
  const cap = parse(text)
  if (cap >= 1) return cap
  throw refusal(text, 'would allow nothing: for no limit, write "unlimited"')
}

/** Node's timers overflow a little above 24 days. */
export function readPeriod(text: string): number {
  const milliseconds = parseDuration(text)
  if (milliseconds > 0 && milliseconds <= parseDuration('24d')) return milliseconds
  throw refusal(text, 'is not between 1ms and 24d')
}

export const readTimeLimit = (text: string): number => (UNLIMITED.test(text) ? Infinity : readPeriod(text))

/** A port alone stays on loopback: the page is for everyone only when an address says so. */
export function readHttpListen(text: string): { host: string; port: number } | false {
  if (/^(off|false)$/i.test(text)) return false
  return parseEndpoint(/^\d+$/.test(text) ? `127.0.0.1:${text}` : text)
}

export function readGroup(text: string): number {
  if (/^\d{1,10}$/.test(text)) return Number(text)
  const groups = readFileSync('/etc/group', 'utf8').split('\n')
  const id = groups.map((line) => line.split(':')).find(([name]) => name === text)?.[2]
  if (id === undefined) throw refusal(text, 'is not in /etc/group: create the group, or give its number')
  return Number(id)
}

/** `TAG` or `TAG=LINK` with commas between them, or a JSON list of tables. */
export function readFollowList(text: string): unknown {
  if (text.trimStart().startsWith('[')) return JSON.parse(text)
  return text.split(',').map((item) => {
    const [tag, link] = item.includes('=') ? splitPair(item) : [item.trim()]
    return { tag, link }
  })
}

export function readThreads(text: string): number | 'auto' {
  if (text.toLowerCase() === 'auto') return 'auto'
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_THREADS) return Number(text)
  throw new Error(`expected auto, or a number from 1 to ${MAX_THREADS}`)
}
