import { lookup } from 'node:dns/promises'
import { errnoOf, messageOf } from '../../base/errors.ts'
import { bareAddress, tcpAddress } from '../contacts.ts'

/** Gives every IP address of a name. A family of 0 means both. */
export type HostResolver = (name: string, family: 0 | 4 | 6) => Promise<string[]>

/** The system's resolver, which also reads /etc/hosts and the search domains. */
export const systemResolver: HostResolver = async (name, family) =>
  (await lookup(name, { all: true, family })).map(({ address }) => address)

const FAMILIES: Record<string, 0 | 4 | 6> = { dns: 0, dns4: 4, dns6: 6 }

export interface Expanded {
  addresses: string[]
  /** Why some names gave no address. */
  problems: string[]
}

/**
 * The IP multiaddrs that the bootstrap addresses stand for right now. Peer ids are dropped: the secret is what proves
 * membership, and a name may lead to many nodes, or to one that was set up afresh.
 */
export async function expandBootstrap(bootstrap: string[], resolve: HostResolver): Promise<Expanded> {
  const problems: string[] = []
  const expand = async (address: string): Promise<string[]> => {
    const [, kind = '', name = '', , port = ''] = address.split('/')
    const family = FAMILIES[kind]
    if (family === undefined) return [bareAddress(address) ?? address]
    try {
      const ips = await resolve(name, family)
      if (ips.length === 0) throw new Error('it has no address')
      return ips.map((ip) => tcpAddress(ip, port))
    } catch (error) {
      problems.push(`cannot resolve ${name}: ${errnoOf(error) ?? messageOf(error)}`)
      return []
    }
  }
  const addresses = await Promise.all(bootstrap.map(expand))
  return { addresses: [...new Set(addresses.flat())], problems }
}
