import { LRUCache } from 'lru-cache'
import { messageOf } from '../../base/errors.ts'
import { Scope } from '../../base/scope.ts'
import { Misconduct } from '../misconduct.ts'
import type { Codec, Method } from './methods.ts'
import type { Network } from './network.ts'

const CALL_TIMEOUT_MS = 10_000
const SILENCE_MS = 30_000
const DISTRUST_MS = 60_000

/** Typed requests between catalogs. It drops peers that misbehave, and remembers those that have gone quiet. */
export class Requests {
  readonly #network: Network
  readonly #stopped: AbortSignal
  readonly #silent = new LRUCache<string, true>({ max: 256, ttl: SILENCE_MS })
  readonly #dropped = new LRUCache<string, string>({ max: 256, ttl: DISTRUST_MS })

  constructor(deps: { network: Network; stopped: AbortSignal }) {
    this.#network = deps.network
    this.#stopped = deps.stopped
    this.#network.on('peer', ({ id }) => this.#silent.delete(id))
  }

  /** Peers that kept someone waiting, and have not been heard from since. */
  get silent(): string[] {
    return [...this.#silent.keys()]
  }

  markSilent(peer: string): void {
    this.#silent.set(peer, true)
  }

  /** The peers that misbehaved in the last minute, and how. */
  get dropped(): Map<string, string> {
    return new Map(this.#dropped.entries())
  }

  serve<Request, Response>(
    method: Method<Request, Response>,
    handle: (request: Request, from: string) => Partial<Response> | Promise<Partial<Response>>,
  ): void {
    this.#network.onRequest(method.name, async (body, from) => {
      this.#stopped.throwIfAborted()
      this.#silent.delete(from)
      return method.response.encode(await this.policed(from, () => handle(decode(method.request, body), from)))
    })
  }

  /** Takes no signal: an answer that nobody waits for any more still shows that the peer is back. */
  async call<Request, Response>(
    peer: string,
    method: Method<Request, Response>,
    request: Partial<Request>,
  ): Promise<Response> {
    using scope = new Scope([this.#stopped], CALL_TIMEOUT_MS)
    const body = await this.#network.request(peer, method.name, method.request.encode(request), scope.signal)
    this.#silent.delete(peer)
    return this.policed(peer, () => decode(method.response, body))
  }

  /** Runs work on what `peer` sent, and drops the peer if that proves to be `Misconduct`. */
  async policed<T>(peer: string, work: () => T | Promise<T>): Promise<T> {
    try {
      return await work()
    } catch (error) {
      if (error instanceof Misconduct) {
        this.#dropped.set(peer, error.message)
        this.#network.drop(peer, error.message)
      }
      throw error
    }
  }
}

function decode<Message>(codec: Codec<Message>, bytes: Uint8Array): Message {
  try {
    return codec.decode(bytes)
  } catch (cause) {
    throw new Misconduct(`a catalog message cannot be read: ${messageOf(cause)}`, { cause })
  }
}
