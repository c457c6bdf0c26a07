import { randomBytes } from 'node:crypto'
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { BcastdError, errnoOf } from '../base/errors.ts'
import type { Environment } from './paths.ts'
import type { Settings } from './settings.ts'

const SECRET_BYTES = 32

export const newSecret = (): Uint8Array => randomBytes(SECRET_BYTES)
export const formatSecret = (secret: Uint8Array): string => Buffer.from(secret).toString('hex')

/** For messages that repeat what was typed, since the secret gets pasted into the wrong place. */
export const hideSecrets = (message: string): string => message.replaceAll(/[0-9a-f]{48,}/gi, '[hidden]')

/** `source` says where the text came from. The text itself is never repeated: it may be one digit from the secret. */
export function parseSecret(text: string, source = 'the secret'): Uint8Array {
  const digits = text.trim()
  if (/^[0-9a-f]{64}$/i.test(digits)) return Buffer.from(digits, 'hex')
  throw new BcastdError(
    'usage',
    `${source} must be 64 hex digits, but ${faultOf(digits)}: copy it from "bcastd secret"`,
  )
}

function faultOf(digits: string): string {
  if (digits.includes('\0')) return 'is saved as UTF-16'
  return /^[0-9a-f]*$/i.test(digits) ? `has ${digits.length}` : 'has other characters'
}

/** BCASTD_SECRET, else the file. */
export function loadSecret({ secretFile }: Pick<Settings, 'secretFile'>, env: Environment): Uint8Array {
  if (env.BCASTD_SECRET) return parseSecret(env.BCASTD_SECRET, 'BCASTD_SECRET')
  return parseSecret(readSecretFile(secretFile), secretFile)
}

/**
 * Only a founder makes a secret. A joiner's own would fit no cluster, and a node that remembers peers would be cut off
 * from them unnoticed, as when it is restarted from a shell that lacks BCASTD_SECRET.
 */
export function loadOrCreateSecret(
  { secretFile, bootstrap, home }: Pick<Settings, 'secretFile' | 'bootstrap' | 'home'>,
  env: Environment,
): Uint8Array {
  const founds = bootstrap.length === 0 && !existsSync(join(home, 'peers.json'))
  if (founds && !env.BCASTD_SECRET && !existsSync(secretFile)) createSecretFile(secretFile)
  return loadSecret({ secretFile }, env)
}

function readSecretFile(file: string): string {
  try {
    return readFileSync(file, 'utf8')
  } catch (error) {
    const message =
      errnoOf(error) === 'ENOENT'
        ? `no cluster secret here: run "bcastd secret" on a member, and put it in BCASTD_SECRET or in ${file}`
        : `cannot read the secret in ${file} (${errnoOf(error)}): make it a file that this user can read, or set BCASTD_SECRET`
    throw new BcastdError('usage', hideSecrets(message))
  }
}

/** Linked into place once whole, so of two nodes that start at once, one writes it and both read the same. */
function createSecretFile(file: string): void {
  const draft = `${file}.${randomBytes(6).toString('hex')}`
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
    writeFileSync(draft, `${formatSecret(newSecret())}\n`, { mode: 0o600, flag: 'wx', flush: true })
    linkSync(draft, file)
  } catch (error) {
    if (existsSync(file)) return
    throw new BcastdError('path', `cannot create ${file} (${errnoOf(error)}): set secret_file or BCASTD_SECRET`)
  } finally {
    if (existsSync(draft)) rmSync(draft)
  }
}
