import { asBuffer, sha256 } from '../content/hash.ts'
import { KIB } from '../content/limits.ts'

const SECRET_DIGITS = 64
/** Room for the secret's file, or for a few variables around it. To search larger files would slow every publish. */
export const MAX_KEY_FILE_SIZE = KIB

const MAYBE_SECRET = /\b[0-9a-f]{64}\b/gi
/** A home's identity.json. */
const IDENTITY = /^\{"version":1,"key":"[A-Za-z0-9+/]{86}"\}\s*$/

export const mayBeKeyFile = (size: number): boolean => size >= SECRET_DIGITS && size <= MAX_KEY_FILE_SIZE

/** For each word that could be a secret, a hash that recognises it and is of no use for joining. */
export const fingerprintsIn = (text: string): string[] =>
  (text.match(MAYBE_SECRET) ?? []).map((digits) => sha256(Buffer.from(`bcastd fingerprint ${digits.toLowerCase()}`)))

/** Knows a copy of a secret, or of any node's private key, by its content. It needs only the secrets' fingerprints. */
export class KeyDetector {
  readonly fingerprints: string[]

  constructor(fingerprints: string[]) {
    this.fingerprints = fingerprints
  }

  /** `content` is all of a file. */
  detects(content: Uint8Array): boolean {
    if (!mayBeKeyFile(content.length)) return false
    const text = asBuffer(content).toString('latin1')
    return IDENTITY.test(text) || fingerprintsIn(text).some((found) => this.fingerprints.includes(found))
  }
}
