import { readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { parse, TomlError } from 'smol-toml'
import type * as z from 'zod'
import { BcastdError, errnoOf } from '../base/errors.ts'
import { nearest, nearestKey } from './nearest.ts'
import { absolutePath, type Environment } from './paths.ts'
import { FOLLOW_KEYS, KEYS, type Layer, settingsSchema } from './schema.ts'
import { hideSecrets } from './secret.ts'

const PREFIX = 'BCASTD_'
const variableOf = (key: string): string => PREFIX + key.replace('.', '_').toUpperCase()
const HEADINGS = KEYS.map((key) => key.split('.')[0]!)
const VARIABLES = [...KEYS, 'home', 'config', 'secret', 'socket'].map(variableOf)

const mistake = (message: string) => new BcastdError('usage', hideSecrets(message))

function describeUnknown(path: PropertyKey[], key: string): string {
  if (key === 'secret') return 'the secret is not a setting: put it in BCASTD_SECRET, or in the file secret_file names'
  if (key === 'home') return 'the home is not a setting: choose it with --home or BCASTD_HOME'
  const typed = [...path.filter((part) => typeof part === 'string'), key].join('.')
  const meant = nearestKey(typed, [...KEYS, ...HEADINGS, ...FOLLOW_KEYS.map((inner) => `follow.${inner}`)])
  const misplaced = typed.endsWith(`.${meant}`) ? ', above the first [heading]' : ''
  return `unknown setting ${JSON.stringify(typed)}: did you mean ${meant}${misplaced}?`
}

interface Source {
  /** What its relative paths start from. */
  base: string
  /** What a message about it starts with. */
  prefix: string
  spell?: (key: string) => string
}

function check(written: unknown, { base, prefix, spell = String }: Source, env: Environment): Layer {
  const result = settingsSchema((path) => absolutePath(path, base, env)).safeParse(written)
  if (result.success) return result.data
  // A mistyped key also makes the right one missing, so it is the better thing to report.
  const { issues } = result.error
  const unknown = issues.find((issue): issue is z.core.$ZodIssueUnrecognizedKeys => issue.code === 'unrecognized_keys')
  if (unknown) throw mistake(prefix + describeUnknown(unknown.path, unknown.keys[0]!))
  const { path, message } = issues[0]!
  throw mistake(`${prefix}${spell(path.filter((part) => typeof part === 'string').join('.'))}: ${message}`)
}

export const givenLayer = (given: object, env: Environment): Layer => check(given, { base: '.', prefix: '' }, env)

export function environmentLayer(env: Environment): Layer {
  refuseMistypedVariables(env)
  const written: Record<string, string | object> = {}
  for (const key of KEYS) {
    const value = env[variableOf(key)]?.trim()
    if (!value) continue
    const [outer = key, inner] = key.split('.')
    written[outer] = inner === undefined ? value : Object.assign({ [inner]: value }, written[outer])
  }
  const spell = (key: string) => variableOf(key.replace(/^follow\..*/, 'follow'))
  return check(written, { base: '.', prefix: '', spell }, env)
}

/** Only near misses: other programs set variables with this prefix too, as Kubernetes does for a service. */
function refuseMistypedVariables(env: Environment): void {
  for (const typed of Object.keys(env).filter((name) => name.startsWith(PREFIX))) {
    const { name, distance } = nearest(typed, VARIABLES)
    const tolerance = Math.min(2, Math.floor((typed.length - PREFIX.length) / 4))
    if (distance > 0 && distance <= tolerance) throw mistake(`unknown variable ${typed}: did you mean ${name}?`)
  }
}

export function fileLayer(file: string, { required }: { required: boolean }, env: Environment): Layer {
  let text: string
  try {
    text = new TextDecoder().decode(readFileSync(file))
  } catch (error) {
    if (!required && ['ENOENT', 'ENOTDIR'].includes(errnoOf(error) ?? '')) return {}
    throw mistake(`cannot read the settings file ${file} (${errnoOf(error)}): check its path and its permissions`)
  }
  if (text.includes('\0')) throw mistake(`${file} is saved as UTF-16: save it as UTF-8`)
  if (text.includes('\uFFFD')) throw mistake(`${file} has bytes that are not UTF-8: save it as UTF-8`)
  return check(parseToml(text, file), { base: dirname(file), prefix: `${file}: ` }, env)
}

function parseToml(text: string, file: string): unknown {
  try {
    // The parser keeps the CRs in a string of several lines, and a hook's shell would take them for part of a word.
    return parse(text.replaceAll('\r\n', '\n'))
  } catch (error) {
    if (!(error instanceof TomlError)) throw error
    // The rest of the parser's message quotes the file, where someone may have pasted the secret.
    const cause = error.message.split('\n')[0]!.replace('Invalid TOML document: ', '')
    throw mistake(`${file}, line ${error.line}: ${cause}${adviceOn(text.split('\n')[error.line - 1] ?? '')}`)
  }
}

function adviceOn(line: string): string {
  if (/[“”‘’]/.test(line)) return '; replace the curly quotes with straight ones'
  if (line.includes('\u00A0')) return '; replace the no-break space with a plain one'
  if (/\r./.test(line)) return '; save it with LF or CRLF line ends'
  if (/=\s*[^\s"'[{]/.test(line)) return '; text, sizes and durations need quotes, as in max_size = "10GB"'
  return line.includes('=') ? '' : '; the file must be TOML, with lines such as zone = "eu-1"'
}
