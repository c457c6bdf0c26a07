import type { ClientRequest, IncomingMessage } from 'node:http'
import { errorOf } from '../api/failure.ts'
import type { ErrorBody } from '../api/types.ts'
import { BcastdError, errnoOf, messageOf } from '../base/errors.ts'
import { linesOf, readError, readJson } from './responses.ts'
import { daemonFrozen, Watchdog } from './watchdog.ts'

// An import would also load the WebSocket client that newer Nodes export from this module, in every command.
const http = process.getBuiltinModule('node:http')

export interface ApiCall {
  method?: 'GET' | 'POST' | 'PUT' | 'DELETE'
  /** Below `/v1`. Each is one segment of the URL, whatever characters it has. */
  path: string[]
  query?: Record<string, string | number | boolean | undefined>
  json?: object
  body?: Uint8Array | AsyncIterable<Uint8Array>
  signal?: AbortSignal
}

/** HTTP to one daemon. Sockets are kept for the next call, but an idle one does not keep the program running. */
export class Connection {
  readonly #socketPath: string
  readonly #explainAbsence: (cause: unknown) => BcastdError
  readonly #agent = new http.Agent({ keepAlive: true, maxFreeSockets: 16 })
  /** Those under way, each with its response once that has begun. */
  readonly #requests = new Map<ClientRequest, IncomingMessage | undefined>()
  readonly #watchdog = new Watchdog({
    ask: () => this.#request({ path: ['status'] }).end(),
    onFrozen: () => this.#requests.forEach((response, request) => (response ?? request).destroy(daemonFrozen())),
  })
  #closed = false

  constructor(socketPath: string, explainAbsence: (cause: unknown) => BcastdError) {
    this.#socketPath = socketPath
    this.#explainAbsence = explainAbsence
  }

  async json<Result>(call: ApiCall): Promise<Result> {
    return this.receive(call, readJson<Result>)
  }

  /** Hands a successful response to `read`. */
  async receive<Result>(call: ApiCall, read: (response: IncomingMessage) => Promise<Result>): Promise<Result> {
    try {
      return await read(await this.#send(call))
    } catch (error) {
      throw this.#explain(error, call)
    }
  }

  /** The lines of a streamed response. Leaving the loop closes it, which cancels the daemon's work. */
  async *events<Event extends object>(call: ApiCall): AsyncGenerator<Event, void> {
    try {
      for await (const line of linesOf(await this.#send(call))) {
        this.checkOpen(call.signal)
        const event = JSON.parse(line) as Event | ErrorBody
        if ('error' in event) throw errorOf(event)
        yield event
      }
    } catch (error) {
      throw this.#explain(error, call)
    }
  }

  checkOpen(signal?: AbortSignal): void {
    signal?.throwIfAborted()
    if (this.#closed) throw new BcastdError('closed', 'this cluster handle is closed: connect again to use it')
  }

  close(): void {
    this.#closed = true
    for (const request of this.#requests.keys()) request.destroy()
    this.#agent.destroy()
  }

  async #send(call: ApiCall): Promise<IncomingMessage> {
    for (;;) {
      this.checkOpen(call.signal)
      const request = this.#watch(this.#request(call))
      try {
        const response = await exchange(request, call)
        if (response.statusCode! >= 400) throw await readError(response)
        return response
      } catch (error) {
        // The daemon closed a kept socket just as it was taken up again, so it never saw this request.
        if (!request.reusedSocket || !isCutOff(error)) throw error
      }
    }
  }

  #request({ method = 'GET', path, query = {}, json, body, signal }: ApiCall): ClientRequest {
    const given = Object.entries(query).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]]))
    const search = given.length > 0 ? `?${new URLSearchParams(given).toString()}` : ''
    const request = http.request({
      socketPath: this.#socketPath,
      // With a name here, Node first compiles its pattern for IPv6 addresses, which takes milliseconds.
      host: '127.0.0.1',
      // A stream cannot be sent twice, so it does not risk a kept socket.
      agent: body && !(body instanceof Uint8Array) ? false : this.#agent,
      method,
      path: `/v1/${path.map(encodeURIComponent).join('/')}${search}`,
      headers: json ? { 'content-type': 'application/json' } : {},
      signal,
    })
    // If the answer comes before the body is written and that write then fails, Node leaves the error with no listener.
    return request.once('socket', (socket) => request.reusedSocket || socket.on('error', () => {}))
  }

  #watch(request: ClientRequest): ClientRequest {
    this.#requests.set(request, undefined)
    this.#watchdog.start()
    request.once('response', (response) => this.#requests.set(request, response))
    return request.once('close', () => {
      this.#requests.delete(request)
      if (this.#requests.size === 0) this.#watchdog.stop()
    })
  }

  #explain(error: unknown, { signal }: ApiCall): unknown {
    this.checkOpen(signal)
    if (error instanceof SourceFailure) return error.cause
    if ((error as NodeJS.ErrnoException).syscall === 'connect') return this.#explainAbsence(error)
    return isCutOff(error) ? daemonLost(error) : error
  }
}

export const daemonLost = (cause?: unknown): BcastdError =>
  new BcastdError('no-daemon', 'the daemon stopped before it was done: run "bcastd start --detach" and try again', {
    cause,
  })

const isCutOff = (error: unknown): boolean => ['ECONNRESET', 'EPIPE'].includes(errnoOf(error) ?? '')

/** The caller's own stream failed. Its error may look like one of the connection's, but must reach the caller as is. */
class SourceFailure extends Error {}

function exchange(request: ClientRequest, { json, body }: ApiCall): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    request.on('response', resolve).on('error', reject)
    if (body === undefined || body instanceof Uint8Array) request.end(json ? JSON.stringify(json) : body)
    else upload(request, body).catch((cause) => request.destroy(new SourceFailure(messageOf(cause), { cause })))
  })
}

/** Each chunk is written out before the next is asked for, so the source may reuse its buffer. */
async function upload(request: ClientRequest, body: AsyncIterable<Uint8Array>): Promise<void> {
  let resume = (): void => {}
  request.flushHeaders()
  request.once('close', () => resume())
  for await (const chunk of body) {
    await new Promise<void>((resolve) => {
      resume = resolve
      request.write(chunk, () => resolve())
    })
    if (request.destroyed) return
  }
  request.end()
}
