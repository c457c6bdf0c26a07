import { type DestinationStream, type Logger, pino } from 'pino'
import type { Settings } from '../settings/settings.ts'

/** What a terminal would act on, or that changes the direction of the text after it. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu

const escape = (text: string): string =>
  text.replace(UNSAFE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`)

/** One JSON object a line, or readable lines on a terminal. Never on stdout, which belongs to the program. */
export function createLog(
  level: Settings['log']['level'],
  output: DestinationStream & { isTTY?: boolean } = process.stderr,
): Logger {
  const write = (line: string) => output.write(`${escape(output.isTTY ? readable(line) : line.trimEnd())}\n`)
  const formatters = { level: (label: string) => ({ level: label }) }
  return pino({ level, base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters }, { write })
}

function readable(line: string): string {
  const { time, level, msg = '', ...fields } = JSON.parse(line) as { time: string; level: string; msg?: string }
  const details = Object.entries(fields).map(([key, value]) => `${key}=${shown(value)}`)
  return [new Date(time).toTimeString().slice(0, 8), level.padEnd(5), msg, ...details].join(' ')
}

const shown = (value: unknown): string =>
  typeof value === 'string' && /^[^\s"]+$/.test(value) ? value : JSON.stringify(value)
