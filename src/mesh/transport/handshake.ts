import { createHmac, hkdfSync } from 'node:crypto'
import { noise } from '@chainsafe/libp2p-noise'
import { equals, fromString } from 'uint8arrays'
import { messageOf } from '../../base/errors.ts'
import { dh, generateKeypair } from './x25519.ts'

// libp2p keeps only the message of an error from the handshake, so these travel as messages.
export const SECRETS_DIFFER = 'the cluster secrets differ'
export const REACHED_SELF = 'that is this node'
export const DUPLICATE_IDENTITY = 'another running node has this identity'

/** Noise, bound to the cluster secret, with failures that say why they happened. */
export function clusterNoise(secret: Uint8Array, instance: string): ReturnType<typeof noise> {
  const run = fromString(instance)
  const create = noise({
    prologueBytes: createHmac('sha256', secret).update('bcastd noise prologue 1').digest(),
    // libp2p hangs up on its own peer id before any stream opens. Only the handshake can tell this node from a copy
    // of it, and this is the one field of the handshake that is free.
    extensions: { webtransportCerthashes: [run] },
  })
  return (components) => {
    const encrypter = create(components)
    Object.assign((encrypter as unknown as { crypto: object }).crypto, { dh, generateKeypair, hkdf })
    const secure = encrypter.secureOutbound.bind(encrypter)
    encrypter.secureOutbound = async (connection, options) => {
      const secured = await secure(connection, options).catch((error: unknown) => {
        // The prologue is authenticated with the responder's first message, which then fails to decrypt.
        throw /decryption/.test(messageOf(error)) ? new Error(SECRETS_DIFFER) : error
      })
      if (!secured.remotePeer.equals(components.peerId)) return secured
      const isSelf = secured.remoteExtensions?.webtransportCerthashes.some((other) => equals(other, run))
      throw new Error(isSelf ? REACHED_SELF : DUPLICATE_IDENTITY)
    }
    return encrypter
  }
}

/** Noise's own is in JavaScript, and has V8 optimise a SHA-256 for the sake of a few handshakes. */
function hkdf(chainingKey: Uint8Array, material: Uint8Array): Uint8Array[] {
  const keys = hkdfSync('sha256', material, chainingKey, '', 96)
  return [0, 32, 64].map((offset) => new Uint8Array(keys, offset, 32))
}
