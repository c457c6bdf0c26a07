import { BcastdError } from '../../base/errors.ts'
import { KIB } from '../../content/limits.ts'
import { UNSTATED_PIECE_PROTOCOL } from '../compatibility.ts'
import { checkContacts, contactOf, tcpAddress } from '../contacts.ts'
import type { Contact, Peer, Profile } from '../types.ts'
import { Hello } from '../wire.generated.ts'
import type { Session } from './session.ts'

const MAX_HELLO = 256 * KIB
const MAX_PORT = 65_535

/** What this node says first on every connection. */
export interface Introduction {
  profile: Profile
  instance: string
  listenPort?: number
  neighbours: Contact[]
}

/** What a peer's hello tells us. */
export interface Greeting {
  peer: Peer
  instance: string
  /** Its announced addresses, then the way by which we reached it, in case those are wrong. */
  contact: Contact
  neighbours: Contact[]
}

export function encodeHello({ profile, ...rest }: Introduction): Uint8Array {
  const labels = Object.entries(profile.labels).map(([key, value]) => ({ key, value }))
  return Hello.encode({ ...profile, ...rest, labels })
}

export function decodeHello(bytes: Uint8Array, { peerId, remoteHost, connection }: Session): Greeting {
  if (bytes.length > MAX_HELLO) throw new BcastdError('invalid', `the hello of ${peerId} is too large`)
  const hello = Hello.decode(bytes)
  const { instance, version, host, temporary } = hello
  const route =
    connection.direction === 'outbound' ? connection.remoteAddr.toString() : tcpAddress(remoteHost, hello.listenPort)
  const peer = {
    ...contactOf(peerId, hello.addresses),
    version,
    pieceProtocol: hello.pieceProtocol || UNSTATED_PIECE_PROTOCOL,
    zone: hello.zone || undefined,
    labels: Object.fromEntries(hello.labels.map(({ key, value }) => [key, value])),
    host,
    temporary,
    lanePort: hello.lanePort > 0 && hello.lanePort <= MAX_PORT ? hello.lanePort : undefined,
    remoteHost,
  }
  const contact = contactOf(peerId, temporary ? [] : [...peer.addresses, route])
  return { peer, instance, contact, neighbours: checkContacts(hello.neighbours) }
}
