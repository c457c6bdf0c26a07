import type { Connection, Stream } from '@libp2p/interface'
import { BcastdError } from '../../base/errors.ts'
import { DUPLICATE_IDENTITY } from '../transport/handshake.ts'
import { HANDSHAKE_MS, MAX_STREAMS, type Node } from '../transport/node.ts'
import type { Handler } from '../types.ts'
import { decodeHello, encodeHello, type Introduction } from './hello.ts'
import { LIVENESS_TICK_MS } from './liveness.ts'
import type { Roster } from './roster.ts'
import { Session } from './session.ts'

export const CONTROL_PROTOCOL = '/bcastd/control/1'

type StreamHandler = (stream: Stream, peerId: string) => unknown

/** Gives every connection a session, whoever dialled it, and serves nothing on one until its peer is admitted. */
export class Sessions {
  readonly #node: Node
  readonly #roster: Roster
  readonly #introduce: () => Introduction
  readonly #handlers = new Map<string, Handler>()
  readonly #open = new Set<Session>()
  readonly #admissions = new WeakMap<Connection, PromiseWithResolvers<void>>()
  readonly #registered: Promise<void>[] = []
  #ticker: NodeJS.Timeout | undefined

  constructor({ node, roster, introduce }: { node: Node; roster: Roster; introduce: () => Introduction }) {
    this.#node = node
    this.#roster = roster
    this.#introduce = introduce
    node.addEventListener('connection:open', ({ detail }) => this.#expectHello(detail))
    const accept = (stream: Stream, connection: Connection) => void this.#begin(connection, stream)
    this.#registered.push(node.handle(CONTROL_PROTOCOL, accept, { maxInboundStreams: 1 }))
  }

  async start(): Promise<void> {
    await Promise.all(this.#registered)
    this.#ticker = setInterval(() => this.#open.forEach((session) => session.tick()), LIVENESS_TICK_MS)
  }

  async stop(): Promise<void> {
    clearInterval(this.#ticker)
    await Promise.all([...this.#open].map((session) => session.leave('stopping')))
  }

  onRequest(method: string, handler: Handler): void {
    this.#handlers.set(method, handler)
  }

  onStream(protocol: string, handler: StreamHandler): void {
    const accept = async (stream: Stream, connection: Connection) => {
      await this.admitted(connection)
      await handler(stream, connection.remotePeer.toString())
    }
    const limits = { maxInboundStreams: MAX_STREAMS, maxOutboundStreams: MAX_STREAMS }
    this.#registered.push(this.#node.handle(protocol, accept, limits))
  }

  async serve(method: string, body: Uint8Array, from: string): Promise<Uint8Array> {
    const handler = this.#handlers.get(method)
    if (handler) return handler(body, from)
    throw new BcastdError('refused', `${this.#node.peerId.toString()} does not know the request ${method}; upgrade it`)
  }

  /** Resolves once the connection's peer is on the roster. */
  async admitted(connection: Connection): Promise<void> {
    await this.#admissions.get(connection)?.promise
  }

  #expectHello(connection: Connection): void {
    const admission = Promise.withResolvers<void>()
    this.#admissions.set(connection, admission)
    const timer = setTimeout(() => admission.reject(new Error('it did not say hello')), HANDSHAKE_MS).unref()
    admission.promise
      .catch((error: Error) => setImmediate(() => connection.abort(error)))
      .finally(() => clearTimeout(timer))
    if (connection.direction === 'outbound') this.#greet(connection).catch(admission.reject)
  }

  async #greet(connection: Connection): Promise<void> {
    const session = this.#begin(connection, await connection.newStream(CONTROL_PROTOCOL))
    const reply = await session.call('hello', encodeHello(this.#introduce())).catch(() => undefined)
    if (reply) await this.#admit(session, reply)
    // Ending the session rejects the admission, with the peer's reason if it gave one.
    else session.drop()
  }

  #begin(connection: Connection, stream: Stream): Session {
    let greeted = connection.direction === 'outbound'
    const session: Session = new Session(connection, stream, async (method, body) => {
      if (method === 'hello' && !greeted) {
        greeted = true
        await this.#admit(session, body)
        return encodeHello(this.#introduce())
      }
      await this.admitted(connection)
      return this.serve(method, body, session.peerId)
    })
    this.#open.add(session)
    void session.ended.then((ending) => {
      this.#open.delete(session)
      this.#admissions.get(connection)?.reject(new Error(ending === 'duplicate' ? DUPLICATE_IDENTITY : 'it hung up'))
    })
    return session
  }

  async #admit(session: Session, hello: Uint8Array): Promise<void> {
    if (await this.#roster.admit(session, decodeHello(hello, session)))
      this.#admissions.get(session.connection)?.resolve()
  }
}
