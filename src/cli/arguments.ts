// Readers for what follows a flag. They run before anything is contacted, so a mistake costs nothing.
import { InvalidArgumentError, Option } from 'commander'
import { parseDuration } from '../settings/units.ts'
import { splitPair } from '../settings/values.ts'

export const REF_HELP = 'REF is a name such as broadcast_3, broadcast_3@DIGEST, a digest or a tag.'

/** An unset shell variable must not found a new cluster, or pick the default home. */
export function filled(text: string): string {
  if (/[^\s,]/.test(text)) return text
  throw new InvalidArgumentError('It is empty.')
}

/** The database and the sockets take their paths as text. */
export function homePath(text: string): string {
  if (text.isWellFormed()) return filled(text)
  throw new InvalidArgumentError('It must be UTF-8.')
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, filled(value)]

export const duration = (text: string): number => parseDuration(text)

export function wholeNumber(text: string): number {
  if (/^\d{1,6}$/.test(text)) return Number(text)
  throw new InvalidArgumentError('Give a whole number.')
}

/** `95%` or `0.95`. A bare `1` could mean one node, one percent or all, so it is refused. */
export function share(text: string): number {
  const value = /^\d+(\.\d+)?%$/.test(text)
    ? Number.parseFloat(text) / 100
    : /^\d?\.\d+$/.test(text)
      ? Number(text)
      : NaN
  if (value > 0 && value <= 1) return value
  throw new InvalidArgumentError('Give a share of the nodes, such as 95%.')
}

export function label(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [key, value] = splitPair(text)
  if (Object.hasOwn(earlier, key))
    throw new InvalidArgumentError('A node must match every --to, so give each key once.')
  return { ...earlier, [key]: value }
}

/** A name may be all commas or spaces. */
const pattern = (text: string, earlier: string[] = []): string[] => [...earlier, text || filled(text)]

export const onlyOption = (): Option =>
  new Option('--only <glob>', 'only the files of a directory that match; may be repeated').argParser(pattern)

export const waitOption = (): Option =>
  new Option('--wait <duration>', 'wait this long for the name or a holder to appear').argParser(duration)

export const temporaryOption = (): Option =>
  new Option('--bootstrap <address>', 'need no daemon: join through this member for just this command').argParser(
    repeated,
  )
