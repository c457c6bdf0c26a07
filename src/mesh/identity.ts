import { join } from 'node:path'
import { generateKeyPair, privateKeyFromRaw } from '@libp2p/crypto/keys'
import type { Ed25519PrivateKey } from '@libp2p/interface'
import { fromString, toString } from 'uint8arrays'
import { BcastdError } from '../base/errors.ts'
import { readIfPresent, writePrivateJson } from './home-files.ts'

const FORMAT = 1

export const identityFile = (home: string): string => join(home, 'identity.json')

export const newIdentity = (): Promise<Ed25519PrivateKey> => generateKeyPair('Ed25519')

/** The key of the node that lives in `home`, made on first use. A damaged file is never replaced unasked. */
export async function loadIdentity(home: string): Promise<Ed25519PrivateKey> {
  const path = identityFile(home)
  const text = await readIfPresent(path)
  if (text === undefined) {
    const key = await newIdentity()
    await writePrivateJson(path, { version: FORMAT, key: toString(key.raw, 'base64') })
    return key
  }
  try {
    const stored = JSON.parse(text) as { version: number; key: string }
    const key = privateKeyFromRaw(fromString(stored.key, 'base64'))
    if (stored.version === FORMAT && key.type === 'Ed25519') return key
  } catch {
    // Reported below. The parser's own message may quote the key.
  }
  throw new BcastdError(
    'usage',
    `${path} is damaged or from a newer bcastd; upgrade, restore it, or delete it to give this node a new identity`,
  )
}
