import { isIP } from 'node:net'
import { refusal } from './refusal.ts'

const MULTIADDR = /^\/(ip4|ip6|dns|dns4|dns6)\/([^/]+)\/tcp\/(\d+)(?:\/p2p\/([^/]*))?\/?$/
const HOST_AND_PORT = /^(?:\[([^\]]+)\]|([^:/[\]]+)):(\d+)$/
const HOST_NAME = /^(?![\d.]+$)[\w-]+(\.[\w-]+)*\.?$/
/** Every node's identity is an Ed25519 key, and all their ids have this form. */
const PEER_ID = /^12D3KooW[1-9A-HJ-NP-Za-km-z]{44}$/

interface Address {
  protocol: string
  host: string
  port: number
  peerId?: string
}

function protocolOf(host: string): string {
  const version = isIP(host)
  return version ? `ip${version}` : 'dns'
}

function split(text: string): Address {
  const [, protocol, host, port, peerId] = MULTIADDR.exec(text) ?? []
  if (protocol && host) return { protocol, host, port: Number(port), peerId }
  const pair = HOST_AND_PORT.exec(text)
  const name = pair?.[1] ?? pair?.[2]
  if (name) return { protocol: protocolOf(name), host: name, port: Number(pair?.[3]) }
  throw refusal(text, 'is not an address: write HOST:PORT, as in 10.0.0.1:4770, or /ip4/10.0.0.1/tcp/4770')
}

function parseAddress(text: string): Address {
  const address = split(text)
  const { protocol, host, port, peerId } = address
  const fits = protocol.startsWith('dns') ? HOST_NAME.test(host) || isIP(host) : protocolOf(host) === protocol
  if (!fits) throw refusal(text, 'has no valid host: check the IP address, and use /dns4/ before a name')
  if (port > 65_535) throw refusal(text, 'has a port above 65535')
  if (peerId !== undefined && !PEER_ID.test(peerId)) {
    throw refusal(text, 'has a cut or mistyped peer id: copy it again, or leave out the /p2p/ part')
  }
  return address
}

const format = ({ protocol, host, port, peerId }: Address): string =>
  `/${protocol}/${host}/tcp/${port}${peerId ? `/p2p/${peerId}` : ''}`

/** The multiaddr of somewhere that a node can be dialled. */
export function parseDialAddress(text: string): string {
  const address = parseAddress(text)
  if (address.port === 0) throw refusal(text, 'has port 0, which cannot be dialled: give the port that the node uses')
  return format(address)
}

/** Where to accept connections: an IP address of this machine, and a port that may be 0 for any. */
export function parseEndpoint(text: string): { host: string; port: number } {
  const { host, port } = parseAddress(text)
  if (host === 'localhost') return { host: '127.0.0.1', port }
  if (isIP(host)) return { host, port }
  throw refusal(text, 'names a host: listen on an IP address of this machine, or on 0.0.0.0 for all of them')
}

export function parseListenAddress(text: string): string {
  const endpoint = parseEndpoint(text)
  return format({ protocol: protocolOf(endpoint.host), ...endpoint })
}
