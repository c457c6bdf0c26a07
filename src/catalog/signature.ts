import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from 'node:crypto'
import { promisify } from 'node:util'
import { publicKeyFromRaw } from '@libp2p/crypto/keys'
import { peerIdFromPublicKey } from '@libp2p/peer-id'
import { LRUCache } from 'lru-cache'
import { asBuffer } from '../content/hash.ts'

const KEY_SIZE = 32
const BODY_START = KEY_SIZE + 64
/** The node's key also signs libp2p's handshakes, and neither signature may pass for the other. */
const PURPOSE = Buffer.from('bcastd catalog record\0')
const ED25519 = { kty: 'OKP', crv: 'Ed25519' }

/** Turns a body into a record: the author's public key, the signature, then the body. */
export type Signer = (body: Uint8Array) => Uint8Array

const base64 = (bytes: Uint8Array): string => asBuffer(bytes).toString('base64url')
const authorKeyOf = (record: Uint8Array): string => base64(record.subarray(0, KEY_SIZE))
const verifyInPool = promisify(verify)

const peerIds = new LRUCache<string, string>({
  max: 4096,
  memoMethod: (x) => peerIdFromPublicKey(publicKeyFromRaw(Buffer.from(x, 'base64url'))).toString(),
})
const publicKeys = new LRUCache<string, KeyObject>({
  max: 1024,
  memoMethod: (x) => createPublicKey({ format: 'jwk', key: { ...ED25519, x } }),
})

export function signerOf(privateKey: { raw: Uint8Array }): Signer {
  const seed = privateKey.raw.subarray(0, KEY_SIZE)
  const publicKey = privateKey.raw.subarray(KEY_SIZE)
  const key = createPrivateKey({ format: 'jwk', key: { ...ED25519, d: base64(seed), x: base64(publicKey) } })
  return (body) => Buffer.concat([publicKey, sign(null, Buffer.concat([PURPOSE, body]), key), body])
}

export const bodyOf = (record: Uint8Array): Uint8Array => record.subarray(BODY_START)

/** The peer id of the node that signed it. */
export const authorOf = (record: Uint8Array): string => peerIds.memo(authorKeyOf(record))

/** Runs on the thread pool, so that a node which takes in a whole catalog goes on answering. */
export function isAuthentic(record: Uint8Array): Promise<boolean> {
  const signed = Buffer.concat([PURPOSE, bodyOf(record)])
  return verifyInPool(null, signed, publicKeys.memo(authorKeyOf(record)), record.subarray(KEY_SIZE, BODY_START))
}
