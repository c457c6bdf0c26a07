import type { Stream } from '@libp2p/interface'
import { LengthPrefixedDecoder } from '@libp2p/utils'
import { pipe } from 'it-pipe'
import { Uint8ArrayList } from 'uint8arraylist'
import { BcastdError, EXIT_CODES, messageOf, type ErrorCode } from '../../base/errors.ts'
import { until } from '../../base/waiting.ts'
import { KIB, MIB } from '../../content/limits.ts'
import { Frame } from '../wire.generated.ts'

export const EMPTY = new Uint8Array()
const MAX_BODY = 4 * MIB
const MAX_FRAME = MAX_BODY + 4 * KIB
const MAX_ERROR_LENGTH = 1000
const LENGTH_BYTES = 4
// What a peer that floods us with requests, or reads no replies, can make us hold.
const MAX_SERVING = 4096
const MAX_SERVING_BYTES = 64 * MIB
const MAX_UNSENT_BYTES = 64 * MIB

type Serve = (method: string, body: Uint8Array) => Promise<Uint8Array>

/** Requests and replies in both directions on one long-lived stream. A stream for each would cost milliseconds. */
export class ControlChannel {
  /** Resolves when the stream ends, for whatever reason. */
  readonly ended: Promise<void>
  readonly #stream: Stream
  readonly #serve: Serve
  readonly #calls = new Map<number, PromiseWithResolvers<Uint8Array>>()
  readonly #serving = { count: 0, bytes: 0 }
  #lastId = 0
  #failure: Error | undefined

  constructor(stream: Stream, serve: Serve) {
    this.#stream = stream
    this.#serve = serve
    this.ended = pipe(stream, readFrames, async (frames) => {
      for await (const frame of frames) this.#receive(frame)
    }).catch((error: Error) => stream.log.error('control stream failed - %e', error))
  }

  get isWaiting(): boolean {
    return this.#calls.size > 0
  }

  async call(method: string, body: Uint8Array, signal?: AbortSignal): Promise<Uint8Array> {
    signal?.throwIfAborted()
    if (this.#failure) throw this.#failure
    const id = (this.#lastId = (this.#lastId + 1) >>> 0)
    const reply = Promise.withResolvers<Uint8Array>()
    this.#send({ id, method, body: checkSize(body) })
    this.#calls.set(id, reply)
    try {
      return await (signal ? until(reply.promise, signal) : reply.promise)
    } finally {
      this.#calls.delete(id)
    }
  }

  /** Fails every open call, and all later ones. */
  fail(failure: Error): void {
    this.#failure = failure
    for (const reply of this.#calls.values()) reply.reject(failure)
  }

  #receive(frame: Frame): void {
    if (this.#failure) return
    if (frame.method !== '') return void this.#answer(frame)
    const reply = this.#calls.get(frame.id)
    if (frame.errorCode === '') return reply?.resolve(frame.body)
    const code = Object.hasOwn(EXIT_CODES, frame.errorCode) ? (frame.errorCode as ErrorCode) : 'failed'
    reply?.reject(new BcastdError(code, frame.errorMessage.slice(0, MAX_ERROR_LENGTH)))
  }

  async #answer({ id, method, body }: Frame): Promise<void> {
    const serving = this.#serving
    serving.count++
    serving.bytes += body.length
    try {
      if (serving.count > MAX_SERVING || serving.bytes > MAX_SERVING_BYTES) {
        throw new BcastdError('refused', 'too many requests are open at once; try again')
      }
      this.#send({ id, body: checkSize(await this.#serve(method, body)) })
    } catch (error) {
      const errorCode = error instanceof BcastdError ? error.code : 'failed'
      this.#send({ id, errorCode, errorMessage: messageOf(error).slice(0, MAX_ERROR_LENGTH) })
    } finally {
      serving.count--
      serving.bytes -= body.length
    }
  }

  /** Never throws. If the frame cannot be sent the stream ends, which fails the calls. */
  #send(frame: Partial<Frame>): void {
    const bytes = Frame.encode(frame)
    const length = Buffer.allocUnsafe(LENGTH_BYTES)
    length.writeUInt32BE(bytes.length)
    try {
      if (this.#stream.writeBufferLength > MAX_UNSENT_BYTES) throw new Error('the peer does not read')
      this.#stream.send(new Uint8ArrayList(length, bytes))
    } catch (error) {
      this.#stream.abort(error as Error)
    }
  }
}

function checkSize(body: Uint8Array): Frame['body'] {
  if (body.length <= MAX_BODY) return body as Frame['body']
  throw new BcastdError('invalid', `a message of ${body.length} bytes is over the limit of ${MAX_BODY}`)
}

async function* readFrames(source: AsyncIterable<Uint8Array | Uint8ArrayList>): AsyncGenerator<Frame> {
  const decoder = new LengthPrefixedDecoder({
    lengthDecoder: (bytes) => (bytes as Uint8ArrayList).getUint32(0),
    encodingLength: () => LENGTH_BYTES,
    maxDataLength: MAX_FRAME,
    maxBufferSize: MAX_SERVING_BYTES,
  })
  for await (const chunk of source) {
    for (const bytes of decoder.decode(chunk)) yield Frame.decode(bytes)
  }
}
