import { isIP } from 'node:net'
import { hostname } from 'node:os'

/** Names that nobody can register in public DNS. */
const PRIVATE_NAME = /^[^.]+$|\.(localhost|local|internal|home\.arpa)$/

/**
 * A web site can point its own name at this machine, and then read the page through a visitor's browser. Such a request
 * still carries the site's name, so only hosts that an outsider cannot control are served.
 */
export function isOwnHost(asked: string, listenHost: string): boolean {
  const host = asked.replace(/^\[|[\].]$/g, '').toLowerCase()
  return (
    isIP(host) !== 0 || PRIVATE_NAME.test(host) || [hostname(), listenHost].some((own) => own.toLowerCase() === host)
  )
}
