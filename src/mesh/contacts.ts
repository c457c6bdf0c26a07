import { placePeer } from './membership/keyspace.ts'
import type { Contact } from './types.ts'

const MAX_ADDRESSES = 8
/** The most contacts that one message may list. */
export const MAX_CONTACTS = 64

const TCP_ADDRESS = /^\/(?:ip4|ip6|dns|dns4|dns6)\/[\w.:-]{1,253}\/tcp\/\d{1,5}(?=$|\/p2p\/)/
const ED25519_PEER_ID = /^12D3KooW\w{44}$/

/** `address` without its peer id, or undefined if it is not a TCP multiaddr. */
export const bareAddress = (address: string): string | undefined => TCP_ADDRESS.exec(address)?.[0]

export const tcpAddress = (ip: string, port: number | string): string =>
  `/${ip.includes(':') ? 'ip6' : 'ip4'}/${ip}/tcp/${port}`

/** A contact with a few distinct TCP addresses, each ending in its peer id. All else is left out. */
export function contactOf(id: string, addresses: string[]): Contact {
  const bare = new Set(addresses.flatMap((address) => bareAddress(address) ?? []))
  return { id, addresses: [...bare].slice(0, MAX_ADDRESSES).map((address) => `${address}/p2p/${id}`) }
}

/** Placing an id parses it, and is cached. */
export function isPeerId(id: string): boolean {
  try {
    return ED25519_PEER_ID.test(id) && placePeer(id).id === id
  } catch {
    return false
  }
}

/** The usable part of a list that another node sent. */
export const checkContacts = (contacts: Contact[]): Contact[] =>
  contacts
    .slice(0, MAX_CONTACTS)
    .filter(({ id }) => isPeerId(id))
    .map(({ id, addresses }) => contactOf(id, addresses))
