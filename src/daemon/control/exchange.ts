import { setMaxListeners } from 'node:events'
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http'
import type { HttpBindings } from '@hono/node-server'
import type { Context } from 'hono'
import type { z } from 'zod'
import { failureOf } from '../../api/failure.ts'
import { BcastdError } from '../../base/errors.ts'
import { Scope } from '../../base/scope.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import { MIB } from '../../content/limits.ts'
import type { Parts } from '../parts.ts'
import { Backlog } from './backlog.ts'
import { check } from './inputs.ts'
import { STATUSES } from './statuses.ts'

const MAX_JSON_BYTES = MIB

/** A fault in a request for which HTTP has a status of its own. */
export class HttpError extends BcastdError {
  readonly status: 405 | 412 | 416
  readonly headers: OutgoingHttpHeaders

  constructor(status: HttpError['status'], message: string, headers: OutgoingHttpHeaders = {}) {
    super('usage', message)
    this.status = status
    this.headers = headers
  }
}

type Deps = Pick<Parts, 'log' | 'shutdown' | 'catalog'>

/** One request and its response. It uses Node's own streams: web streams cost milliseconds, and copies of big bodies. */
export class Exchange {
  readonly incoming: IncomingMessage
  readonly outgoing: ServerResponse
  /** Aborts when the client leaves or the daemon stops. */
  readonly signal: AbortSignal
  readonly #deps: Deps
  readonly #request: Context['req']
  #sendsLines = false

  constructor(deps: Deps, { env, req }: Context<{ Bindings: HttpBindings }>) {
    this.#deps = deps
    this.#request = req
    this.incoming = env.incoming
    this.outgoing = env.outgoing
    const scope = new Scope([deps.shutdown.signal])
    this.signal = scope.signal
    setMaxListeners(0, this.signal)
    this.outgoing.once('close', () => {
      scope[Symbol.dispose]()
      if (!this.outgoing.writableFinished) scope.abort(new BcastdError('closed', 'the client has left'))
    })
  }

  param(name: string): string {
    return this.#request.param(name) ?? ''
  }

  query<Query>(schema: z.ZodType<Query>): Query {
    return check(schema, this.#request.query())
  }

  /** Giving up on it leaves the connection open, so that the client can be told why. */
  bytes(): AsyncIterable<Uint8Array> {
    return this.incoming.iterator({ destroyOnReturn: false })
  }

  /** An empty body counts as `{}`. */
  async json<Body>(schema: z.ZodType<Body>): Promise<Body> {
    const chunks: Uint8Array[] = []
    let size = 0
    using backlog = new Backlog(this.outgoing)
    for await (const chunk of this.bytes()) {
      if ((size += chunk.length) > MAX_JSON_BYTES) throw new BcastdError('usage', 'a JSON body may be at most 1 MiB')
      backlog.admit(size)
      chunks.push(chunk)
    }
    return check(schema, size === 0 ? {} : parseJson(Buffer.concat(chunks).toString()))
  }

  /** The broadcast that the path's `:ref` means. */
  broadcast(waitMs?: number): Promise<BroadcastRecord> {
    return this.#deps.catalog.resolve(this.param('ref'), { signal: this.signal, waitMs })
  }

  /** Sends one line of a stream. Progress is skipped while the client is behind, so nothing piles up here. */
  line<Line extends object>(line: Line): void {
    const { outgoing } = this
    if (outgoing.writableEnded || (outgoing.writableNeedDrain && 'event' in line && line.event === 'progress')) return
    if (!this.#sendsLines) outgoing.writeHead(200, { 'content-type': 'application/x-ndjson' })
    this.#sendsLines = true
    outgoing.write(`${JSON.stringify(line)}\n`)
  }

  finish(result: unknown): void {
    if (this.outgoing.headersSent) this.outgoing.end()
    else this.#sendJson(200, result ?? {})
  }

  fail(thrown: unknown): void {
    const error: unknown = this.signal.aborted ? this.signal.reason : thrown
    if (!(error instanceof BcastdError)) this.#deps.log.error({ err: error, url: this.incoming.url }, 'request failed')
    const failure = failureOf(error)
    const { status, headers } =
      error instanceof HttpError ? error : { status: STATUSES[failure.error.code], headers: {} }
    if (!this.outgoing.headersSent) this.#sendJson(status, failure, headers)
    else if (this.#sendsLines) this.outgoing.end(`${JSON.stringify(failure)}\n`)
    // Among raw bytes there is no place for a message. A body shorter than its length says that it failed.
    else this.outgoing.destroy()
    // Some clients read no response until they have sent their whole body.
    this.incoming.resume()
  }

  #sendJson(status: number, body: unknown, headers?: OutgoingHttpHeaders): void {
    const { outgoing } = this
    if (outgoing.destroyed) return
    const text = `${JSON.stringify(body)}\n`
    const length = Buffer.byteLength(text)
    const backlog = new Backlog(outgoing)
    backlog.growTo(length)
    outgoing.once('close', () => backlog[Symbol.dispose]())
    outgoing.writeHead(status, { ...headers, 'content-type': 'application/json', 'content-length': length }).end(text)
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    throw new BcastdError('usage', 'the body of this request must be JSON')
  }
}
