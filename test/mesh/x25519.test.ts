import { pureJsCrypto } from '@chainsafe/libp2p-noise'
import { expect, test } from 'vitest'
import { toHex } from '../../src/content/hash.ts'
import { dh, generateKeypair } from '../../src/mesh/transport/x25519.ts'

test("keys agree with those of Noise's own implementation", () => {
  const [ours, theirs] = [generateKeypair(), pureJsCrypto.generateX25519KeyPair()]
  const shared = toHex(pureJsCrypto.generateX25519SharedKey(theirs.privateKey, ours.publicKey))

  expect(toHex(dh(ours, theirs.publicKey))).toBe(shared)
  expect(toHex(dh(theirs, ours.publicKey))).toBe(shared)
})
