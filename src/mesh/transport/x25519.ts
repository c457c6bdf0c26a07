// Noise wraps its raw keys in DER for each operation, and OpenSSL takes longer to parse that than to use the key.
// A key in JWK form is taken as it is.
import { createPrivateKey, createPublicKey, diffieHellman, generateKeyPairSync } from 'node:crypto'
import type { Uint8ArrayList } from 'uint8arraylist'

interface KeyPair {
  publicKey: Uint8Array
  privateKey: Uint8Array
}

const CURVE = { kty: 'OKP', crv: 'X25519' }
const AS_JWK: object = { publicKeyEncoding: { format: 'jwk' }, privateKeyEncoding: { format: 'jwk' } }

const encode = (key: Uint8Array | Uint8ArrayList): string => Buffer.from(key.subarray()).toString('base64url')

export function generateKeypair(): KeyPair {
  const { d, x } = generateKeyPairSync('x25519', AS_JWK).privateKey as unknown as { d: string; x: string }
  return { privateKey: Buffer.from(d, 'base64url'), publicKey: Buffer.from(x, 'base64url') }
}

export function dh(ours: KeyPair, theirs: Uint8Array | Uint8ArrayList): Uint8Array {
  const own = { ...CURVE, d: encode(ours.privateKey), x: encode(ours.publicKey) }
  return diffieHellman({
    privateKey: createPrivateKey({ format: 'jwk', key: own }),
    publicKey: createPublicKey({ format: 'jwk', key: { ...CURVE, x: encode(theirs) } }),
  })
}
