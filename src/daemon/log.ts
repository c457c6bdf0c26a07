import { type DestinationStream, type Logger, pino } from 'pino'
import { printable } from '../base/printable.ts'
import type { Settings } from '../settings/settings.ts'

/** One JSON object a line, or readable lines on a terminal. Never on stdout, which belongs to the program. */
export function createLog(
  level: Settings['log']['level'],
  output: DestinationStream & { isTTY?: boolean } = process.stderr,
): Logger {
  const write = (line: string) => output.write(`${printable(output.isTTY ? readable(line) : line.trimEnd())}\n`)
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
