import { networkInterfaces } from 'node:os'
import { multiaddr } from '@multiformats/multiaddr'
import type { Logger } from 'pino'
import { BcastdError, messageOf } from '../../base/errors.ts'
import { tcpAddress } from '../contacts.ts'
import type { Node } from './node.ts'

const DEFAULT_LISTEN = '/ip4/0.0.0.0/tcp/4770'
const WILDCARDS: Record<string, string> = { '0.0.0.0': 'IPv4', '::': 'IPv6' }
/** Interfaces that lead to this machine's own containers and guests. Other machines have the same addresses. */
const LOCAL_BRIDGE = /^(docker|podman|virbr|lxcbr|lxdbr|cni|kube-|nodelocaldns|br-[0-9a-f]{12}$)/
const LINK_LOCAL = /^(169\.254\.|fe80:)/

interface AddressOptions {
  listen?: string[]
  announce: string[]
  bootstrap: string[]
  temporary: boolean
}

/** Where this node listens, and what it tells others to dial. */
export class Addresses {
  readonly #log: Logger
  readonly #listen: string[]
  readonly #announce: string[]
  readonly #mayMove: boolean
  readonly #bound: { host: string; port: number }[] = []

  constructor({ log }: { log: Logger }, { listen, announce, bootstrap, temporary }: AddressOptions) {
    this.#log = log
    this.#listen = temporary ? [] : (listen ?? [DEFAULT_LISTEN])
    this.#announce = temporary ? [] : announce
    this.#mayMove = listen === undefined && bootstrap.length > 0
  }

  get hosts(): string[] {
    return [...new Set(this.#listen.map(hostOf))]
  }

  get port(): number | undefined {
    return this.#bound[0]?.port
  }

  /** Best first. */
  get announced(): string[] {
    if (this.#announce.length > 0) return this.#announce
    return this.#bound.flatMap(({ host, port }) => reachableAt(host).map((ip) => tcpAddress(ip, port)))
  }

  async listen(node: Node): Promise<void> {
    for (const address of this.#listen) {
      try {
        await this.#bind(node, address)
      } catch (error) {
        if (!this.#mayMove || !isInUse(error)) throw cannotListen(address, error)
        await this.#bind(node, tcpAddress(hostOf(address), 0))
        this.#log.warn(`${address} is in use, so this node listens on port ${this.port}`)
      }
    }
  }

  async #bind(node: Node, address: string): Promise<void> {
    await node.listen(multiaddr(address))
    const bound = node.services.listeners().at(-1)?.getAddrs()[0]
    const port = (bound ?? multiaddr(address)).getComponents().find(({ name }) => name === 'tcp')?.value
    this.#bound.push({ host: hostOf(address), port: Number(port) })
  }
}

const hostOf = (address: string): string => address.split('/')[2] ?? ''

const isInUse = (error: unknown): boolean => messageOf(error).includes('EADDRINUSE')

/** A wildcard stands for the machine's real interfaces; failing those its bridges, and failing those loopback. */
function reachableAt(host: string): string[] {
  const family = WILDCARDS[host]
  if (family === undefined) return [host]
  const all = Object.entries(networkInterfaces())
    .flatMap(([name, addresses = []]) => addresses.map((address) => ({ name, ...address })))
    .filter((entry) => entry.family === family && !LINK_LOCAL.test(entry.address))
  const external = all.filter(({ internal }) => !internal)
  const real = external.filter(({ name }) => !LOCAL_BRIDGE.test(name))
  return ([real, external].find((entries) => entries.length > 0) ?? all).map(({ address }) => address)
}

function cannotListen(address: string, error: unknown): BcastdError {
  const reason = isInUse(error)
    ? 'the port is in use'
    : (/listen E[A-Z]+: ([a-z ]*[a-z])/.exec(messageOf(error))?.[1] ?? 'it is not a TCP address of this machine')
  return new BcastdError('usage', `cannot listen on ${address}: ${reason}; choose another with --listen`, {
    cause: error,
  })
}
