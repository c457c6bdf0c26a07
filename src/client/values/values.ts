import { constants } from 'node:buffer'
import type { IncomingMessage } from 'node:http'
import type { Resolved } from '../../api/types.ts'
import { BcastdError, errnoOf } from '../../base/errors.ts'
import { broadcastPath, millisecondsOf, publishSettings, resolveRef } from '../calls.ts'
import type { Connection } from '../connection.ts'
import type { BroadcastOptions, WaitOptions } from '../options.ts'
import { LoadingCache } from './cache.ts'
import { decodeValue, encodeValue } from './codec.ts'

export interface Encoded {
  bytes: Uint8Array
  /** Empty for a file. */
  encoding: string
}

/** The ways in which one broadcast can be in the cache. */
const FORMS = ['value', 'bytes', 'shared'] as const
const keyOf = ({ ref }: Resolved, form: (typeof FORMS)[number]): string => `${ref} ${form}`

/** Sends values to the daemon, and brings them back through one thread's cache. */
export class Values {
  readonly #connection: Connection
  readonly #cache: LoadingCache

  constructor(connection: Connection, { cacheSize }: { cacheSize: number }) {
    this.#connection = connection
    this.#cache = new LoadingCache(cacheSize)
  }

  async publish(value: unknown, { encoding = 'v8', signal, ...lifetime }: BroadcastOptions): Promise<Resolved> {
    const query = { kind: 'value', encoding, filename: `value.${encoding}`, ...publishSettings(lifetime) }
    const body = encodeValue(value, encoding)
    const call = { method: 'POST', query, body, signal } as const
    const broadcast = await this.#connection.json<Resolved>({ ...call, path: ['broadcasts'] })
    this.#cache.set(keyOf(broadcast, 'value'), value, broadcast.size)
    return broadcast
  }

  resolve(ref: string, options: WaitOptions): Promise<Resolved> {
    return resolveRef(this.#connection, ref, options)
  }

  /** `from` is the same broadcast's bytes, if the caller has them already. */
  value(broadcast: Resolved, { from, wait, signal }: WaitOptions & { from?: Encoded }): Promise<unknown> {
    return this.#cache.load(keyOf(broadcast, 'value'), { size: broadcast.size, signal }, async (signal) => {
      const { bytes, encoding } = from ?? (await this.#download(broadcast, { shared: false, wait, signal }))
      return broadcast.kind === 'value' ? decodeValue(bytes, encoding) : bytes
    })
  }

  encoded(broadcast: Resolved, { shared, wait, signal }: WaitOptions & { shared: boolean }): Promise<Encoded> {
    return this.#cache.load(keyOf(broadcast, shared ? 'shared' : 'bytes'), { size: broadcast.size, signal }, (signal) =>
      this.#download(broadcast, { shared, wait, signal }),
    )
  }

  forget(broadcast: Resolved): void {
    for (const form of FORMS) this.#cache.delete(keyOf(broadcast, form))
  }

  async #download(broadcast: Resolved, { shared, wait, signal }: WaitOptions & { shared: boolean }): Promise<Encoded> {
    const { name, ref, kind, size } = broadcast
    if (kind === 'directory' || size > constants.MAX_LENGTH) {
      const what = kind === 'directory' ? 'a directory' : 'larger than a buffer can be'
      throw new BcastdError('usage', `${name} is ${what}: use get, path or read`)
    }
    const call = { path: broadcastPath(ref, 'content'), query: { waitMs: millisecondsOf(wait) }, signal }
    return this.#connection.receive(call, async (response) => {
      const bytes = shared ? Buffer.from(new SharedArrayBuffer(size)) : Buffer.allocUnsafeSlow(size)
      if (await fill(bytes, response)) return { bytes, encoding: String(response.headers['bcastd-encoding'] ?? '') }
      // A body that has begun cannot say why it ends. If the name or the daemon is gone, asking again tells.
      await this.resolve(ref, { signal })
      throw new BcastdError('unreachable', `${name} stopped arriving: "bcastd where ${name}" lists its holders`)
    })
  }
}

/** Whether all of it came. */
async function fill(bytes: Buffer, response: IncomingMessage): Promise<boolean> {
  let filled = 0
  try {
    for await (const chunk of response as AsyncIterable<Buffer>) {
      // Not `copy`, which on some releases of Node 22 and 24 cuts its offset to 32 bits.
      bytes.set(chunk, filled)
      filled += chunk.length
    }
  } catch (error) {
    if (errnoOf(error) !== 'ECONNRESET') throw error
  }
  return filled === bytes.length
}
