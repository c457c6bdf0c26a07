import { randomBytes, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import type { AddressInfo, Socket } from 'node:net'
import tls from 'node:tls'
import { Scope } from '../base/scope.ts'
import { KIB } from '../content/limits.ts'
import { type Carrier, socketCarrier } from './carrier.ts'

/** Lets one peer in, once. It travels over the libp2p stream, so only that member knows it. */
export interface Ticket {
  id: string
  key: Uint8Array
}

export const newTicket = (): Ticket => ({ id: randomUUID(), key: new Uint8Array(randomBytes(32)) })

/** Generous, since the stream works meanwhile, and a fleet that starts fetching at once is slow to answer. */
const HANDSHAKE_MS = 20_000
const MAX_HANDSHAKES = 256
/** With no authority to trust, a handshake can only succeed through the shared key. */
const TLS_OPTIONS = {
  minVersion: 'TLSv1.3',
  ciphers: 'TLS_AES_128_GCM_SHA256',
  ca: [],
} satisfies tls.SecureContextOptions

/** Where peers open direct lanes: TLS sockets that carry the same frames as the libp2p stream, for far less CPU. */
export class LaneListener {
  readonly #catchUp: () => void
  readonly #servers: tls.Server[] = []
  readonly #tickets = new Map<string, { key: Uint8Array; admit(carrier: Carrier): void }>()
  readonly #claimed = new WeakMap<tls.TLSSocket, string>()
  readonly #sockets = new Set<Socket>()
  #admitted = 0

  /** `catchUp` takes in invitations that are on their way from another thread. */
  constructor(catchUp: () => void) {
    this.#catchUp = catchUp
  }

  /** On the same port for each host, which it returns. Port 0 is any free one. */
  async listen(hosts: string[], wanted: number): Promise<number> {
    let port = wanted
    for (const host of hosts) {
      const server = this.#createServer()
      this.#servers.push(server)
      await once(server.listen({ host, port, ipv6Only: true }), 'listening')
      port = (server.address() as AddressInfo).port
    }
    return port
  }

  /** Returns a function that voids the ticket. */
  invite({ id, key }: Ticket, admit: (carrier: Carrier) => void): () => void {
    this.#tickets.set(id, { key, admit })
    return () => void this.#tickets.delete(id)
  }

  close(): void {
    for (const server of this.#servers.splice(0)) server.close()
    for (const socket of this.#sockets) socket.destroy()
  }

  #createServer(): tls.Server {
    const pskCallback = (socket: tls.TLSSocket, id: string) => {
      this.#claimed.set(socket, id)
      this.#catchUp()
      return this.#tickets.get(id)?.key ?? null
    }
    const server = tls.createServer({ ...TLS_OPTIONS, handshakeTimeout: HANDSHAKE_MS, pskCallback }, (socket) => {
      const id = this.#claimed.get(socket) ?? ''
      const invitation = this.#tickets.get(id)
      if (!invitation) return void socket.destroy()
      this.#tickets.delete(id)
      this.#admitted++
      socket.once('close', () => this.#admitted--)
      invitation.admit(
        socketCarrier(socket, (onData) => socket.on('data', (chunk: Buffer) => onData(chunk, chunk.length))),
      )
    })
    server.on('tlsClientError', (_, socket) => socket.destroy())
    // Failing to accept one socket, for lack of descriptors say, leaves that peer on its stream.
    server.on('error', () => {})
    return server.on('connection', (socket: Socket) => {
      if (this.#sockets.size - this.#admitted >= MAX_HANDSHAKES) return void socket.destroy()
      this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)))
    })
  }
}

let dialling: { context: tls.SecureContext; buffer: Buffer } | undefined

/** The receiver of blocks dials, because only a dialled TLS socket can read into a reused buffer on Node 20. */
export async function dialLane(
  { host, port }: { host: string; port: number },
  ticket: Ticket,
  signal: AbortSignal,
): Promise<Carrier> {
  // One buffer serves all lanes: each chunk is used up before the next is read.
  const { context, buffer } = (dialling ??= {
    context: tls.createSecureContext(TLS_OPTIONS),
    buffer: Buffer.allocUnsafeSlow(64 * KIB),
  })
  let onData: ((chunk: Buffer, length: number) => void) | undefined
  const options: tls.ConnectionOptions & { onread: object } = {
    host,
    port,
    secureContext: context,
    pskCallback: () => ({ identity: ticket.id, psk: ticket.key }),
    // Spelled out, or NODE_TLS_REJECT_UNAUTHORIZED=0 would let in any server that shows a certificate instead.
    rejectUnauthorized: true,
    checkServerIdentity: () => undefined,
    onread: { buffer, callback: (length: number) => onData?.(buffer, length) },
  }
  const socket = tls.connect(options)
  const carrier = socketCarrier(socket, (listener) => (onData = listener))
  using scope = new Scope([signal], HANDSHAKE_MS)
  try {
    await once(socket, 'secureConnect', { signal: scope.signal })
    return carrier
  } catch (error) {
    socket.destroy()
    throw error
  }
}
