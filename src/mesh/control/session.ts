import type { Socket } from 'node:net'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Connection, Stream } from '@libp2p/interface'
import { fromString, toString } from 'uint8arrays'
import { BcastdError } from '../../base/errors.ts'
import { socketOf } from '../transport/socket.ts'
import { ControlChannel, EMPTY } from './channel.ts'
import { Liveness } from './liveness.ts'

const GOODBYE_MS = 500

/** Why a session ended: one of the three goodbyes that we or the peer said, or `lost` if nobody said one. */
export type Ending = 'stopping' | 'crowded' | 'duplicate' | 'lost'

/** One connection to a peer, with its control channel and its liveness. */
export class Session {
  readonly peerId: string
  readonly connection: Connection
  readonly remoteHost: string
  readonly #socket: Socket
  readonly #channel: ControlChannel
  readonly #liveness: Liveness
  readonly #ended = Promise.withResolvers<Ending>()
  readonly #impatient = new Set<AbortController>()
  #goodbye: Ending | undefined
  #usedAt = performance.now()

  constructor(
    connection: Connection,
    stream: Stream,
    serve: (method: string, body: Uint8Array) => Promise<Uint8Array>,
  ) {
    this.peerId = connection.remotePeer.toString()
    this.connection = connection
    this.#socket = socketOf(connection)
    this.remoteHost = (this.#socket.remoteAddress ?? '').replace(/^::ffff:/, '')
    this.#liveness = new Liveness(() => this.#socket.bytesRead)
    this.#channel = new ControlChannel(stream, async (method, body) => {
      if (method === 'goodbye') this.#hearGoodbye(toString(body))
      else if (method !== 'ping') return serve(method, body)
      return EMPTY
    })
    void this.#channel.ended.then(() => this.drop())
  }

  get ended(): Promise<Ending> {
    return this.#ended.promise
  }

  get isMute(): boolean {
    return this.#liveness.isMute
  }

  /** How long since anything needed this connection. Zero while a call or any other stream is open. */
  get idleMs(): number {
    return this.#channel.isWaiting || this.connection.streams.length > 1 ? 0 : performance.now() - this.#usedAt
  }

  touch(): void {
    this.#usedAt = performance.now()
  }

  call(method: string, body: Uint8Array, signal?: AbortSignal): Promise<Uint8Array> {
    return this.#channel.call(method, body, signal)
  }

  /** Like `call`, but gives up after `timeoutMs`, or as soon as the peer is mute. The request is sent in any case. */
  async ask(method: string, body: Uint8Array, timeoutMs: number): Promise<Uint8Array> {
    const patience = new AbortController()
    const reply = this.call(method, body, patience.signal)
    const timer = setTimeout(() => patience.abort(this.#noAnswer()), timeoutMs)
    this.#impatient.add(patience)
    if (this.isMute) patience.abort(this.#noAnswer())
    try {
      return await reply
    } finally {
      clearTimeout(timer)
      this.#impatient.delete(patience)
    }
  }

  /** Sends a request whose reply does not matter. */
  tell(method: string, body: Uint8Array): void {
    this.call(method, body).catch(() => {})
  }

  tick(): void {
    const action = this.#liveness.tick(this.#channel.isWaiting)
    if (action === 'ping') this.tell('ping', EMPTY)
    if (action === 'drop') this.drop()
    if (this.isMute) for (const patience of this.#impatient) patience.abort(this.#noAnswer())
  }

  /** Says why, and lets the peer hang up: a reset from this side could overtake the goodbye. */
  async leave(goodbye: Exclude<Ending, 'lost'>): Promise<void> {
    this.#goodbye = goodbye
    await this.ask('goodbye', fromString(goodbye), GOODBYE_MS).catch(() => {})
    this.drop()
    await nextTurn()
  }

  drop(): void {
    const failure = new BcastdError('unreachable', `the connection to ${this.peerId} has closed`)
    this.#ended.resolve(this.#goodbye ?? 'lost')
    this.#channel.fail(failure)
    // Yamux throws an uncaught exception if a connection is aborted in the tick in which a stream was opened on it.
    setImmediate(() => this.connection.abort(failure))
  }

  #hearGoodbye(goodbye: string): void {
    this.#goodbye = goodbye === 'crowded' || goodbye === 'duplicate' ? goodbye : 'stopping'
    this.drop()
  }

  #noAnswer(): BcastdError {
    return new BcastdError('unreachable', `${this.peerId} does not answer`)
  }
}
