// The client runs in the caller's process and with the caller's rights. Only it opens the paths of sources and outputs.
// - connection.ts owns the requests to the daemon, and ends them all when it is closed.
// - snapshot/ reads a source into a draft that the daemon lends, and output/ copies out of the store's files.
// - values/ owns the encoding of JavaScript values, and the cache of decoded ones.
import type * as Api from '../api/types.ts'
import { MIB } from '../content/limits.ts'
import { checkTag, parsePieceReference } from '../content/reference.ts'
import { parseSize } from '../settings/units.ts'
import { broadcastPath, checkRef, fetchEvents } from './calls.ts'
import { type ApiCall, type Connection, daemonLost } from './connection.ts'
import type * as Options from './options.ts'
import { Broadcast, type BroadcastData, type HandleHost } from './values/broadcast.ts'
import type { Values } from './values/values.ts'

interface Dependencies {
  connection: Connection
  /** Stops a node that lives only as long as this handle. */
  release?: () => Promise<void>
}

/**
 * The cluster as one node sees it. Every command of the command line loads this file, so what only some calls need is
 * imported when they are made.
 */
export class Cluster implements AsyncDisposable {
  readonly #connection: Connection
  readonly #release: Dependencies['release']
  readonly #cacheSize: number
  readonly #host: HandleHost = { cluster: this, values: () => this.#loadValues() }
  #values?: Promise<Values>
  #closing?: Promise<void>

  /** Use `connect` or `createNode`. */
  constructor({ connection, release }: Dependencies, { cacheSize }: Pick<Options.ConnectOptions, 'cacheSize'>) {
    this.#connection = connection
    this.#release = release
    this.#cacheSize = parseSize(cacheSize ?? 512 * MIB)
  }

  /** Publishes a JavaScript value. It must not be changed afterwards. */
  async broadcast<Value>(value: Value, options: Options.BroadcastOptions = {}): Promise<Broadcast<Value>> {
    this.#connection.checkOpen(options.signal)
    const { name, digest } = await (await this.#loadValues()).publish(value, options)
    return new Broadcast(this.#host, { name, digest }, { value })
  }

  /** A handle on a reference, or on another handle that came through JSON or `postMessage`. Nothing is fetched yet. */
  open<Value = unknown>(ref: string | BroadcastData): Broadcast<Value> {
    this.#connection.checkOpen()
    return new Broadcast(this.#host, ref)
  }

  /** Publishes a snapshot of a file or directory, or some bytes. */
  async publish(
    source: string | Uint8Array | AsyncIterable<Uint8Array>,
    options: Options.PublishOptions = {},
  ): Promise<Api.Resolved> {
    const { publish } = await import('./snapshot/publish.ts')
    return publish(this.#connection, source, options)
  }

  /** Fetches a broadcast and writes the caller's own copy, whole or not at all. The result's `path` is that copy. */
  async get(ref: string, options: Options.GetOptions = {}): Promise<Api.Fetched> {
    const { get } = await import('./output/get.ts')
    return get(this.#connection, ref, options)
  }

  /** One file's verified bytes, as they arrive. In a directory, `only` must pick exactly one. */
  async *read(ref: string, options: Options.FetchOptions = {}): AsyncIterable<Uint8Array> {
    const { read } = await import('./output/read.ts')
    yield* read(this.#connection, ref, options)
  }

  /** Fetches and pins a broadcast. The result's `path` is the read-only file or directory in the store. */
  async path(ref: string, options: Options.FetchOptions = {}): Promise<Api.Fetched> {
    for await (const { event, ...fields } of fetchEvents(this.#connection, ref, { ...options, pin: true })) {
      if (event === 'done') return fields as Api.Fetched
    }
    throw daemonLost()
  }

  async status({ signal }: Options.Abortable = {}): Promise<Api.Status> {
    return this.#connection.json({ path: ['status'], signal })
  }

  async peers({ signal }: Options.Abortable = {}): Promise<Api.PeerSummary[]> {
    return this.#connection.json({ path: ['peers'], signal })
  }

  async list({ signal }: Options.Abortable = {}): Promise<Api.Listed[]> {
    return this.#connection.json({ path: ['broadcasts'], signal })
  }

  async info(ref: string, { signal }: Options.Abortable = {}): Promise<Api.Info> {
    return this.#connection.json({ path: broadcastPath(ref), signal })
  }

  /** Who the DHT says holds a broadcast, or a piece such as `broadcast_3_piece0`. */
  async where(refOrPiece: string, { signal }: Options.Abortable = {}): Promise<Api.Holder[]> {
    const { ref, piece } = parsePieceReference(refOrPiece)
    return this.#connection.json({ path: broadcastPath(ref, 'holders'), query: { piece }, signal })
  }

  async tag(tag: string, ref: string, { signal }: Options.Abortable = {}): Promise<Api.TagMove> {
    return this.#connection.json({ method: 'PUT', path: ['tags', checkTag(tag)], json: { ref: checkRef(ref) }, signal })
  }

  /** Points a tag at the broadcast that it pointed at before. */
  async rollback(tag: string, { signal }: Options.Abortable = {}): Promise<Api.TagMove> {
    return this.#connection.json({ method: 'POST', path: ['tags', checkTag(tag), 'rollback'], signal })
  }

  /** A tag's moves, newest first. */
  async history(tag: string, { signal }: Options.Abortable = {}): Promise<Api.TagMove[]> {
    return this.#connection.json({ path: ['tags', checkTag(tag)], signal })
  }

  /** Has other nodes fetch it now, and waits. Fails, naming the nodes, if too few of them finish. */
  async push(ref: string, options: Options.PushOptions = {}): Promise<Api.NodeProgress[]> {
    const { to, minReady, signal, onProgress } = options
    return this.#watch({ method: 'POST', path: broadcastPath(ref, 'push'), json: { to, minReady }, signal }, onProgress)
  }

  async rollout(ref: string, { wait, signal, onProgress }: Options.RolloutOptions = {}): Promise<Api.NodeProgress[]> {
    return this.#watch({ path: broadcastPath(ref, 'rollout'), query: { wait: wait || undefined }, signal }, onProgress)
  }

  /** Drops fetched copies. The broadcast lives on, and can be fetched again. */
  async unpersist(ref: string, { everywhere, force, signal }: Options.UnpersistOptions = {}): Promise<Api.Unpersisted> {
    const path = broadcastPath(ref, 'unpersist')
    return this.#forget(await this.#connection.json({ method: 'POST', path, json: { everywhere, force }, signal }))
  }

  /** Removes a broadcast from every node, for good. */
  async destroy(ref: string, { force, signal }: Options.DestroyOptions = {}): Promise<Api.Resolved> {
    const query = { force: force || undefined }
    return this.#forget(await this.#connection.json({ method: 'DELETE', path: broadcastPath(ref), query, signal }))
  }

  /** Re-hashes one broadcast, or the whole store, and repairs it from peers. */
  async verify(ref?: string, { signal }: Options.Abortable = {}): Promise<Api.Verified[]> {
    return this.#connection.json({ method: 'POST', path: ['verify'], json: { ref }, signal })
  }

  /** Asks the daemon to stop. */
  async stop({ signal }: Options.Abortable = {}): Promise<void> {
    await this.#connection.json({ method: 'POST', path: ['stop'], signal })
  }

  /** Ends every call under way. A daemon runs on; an embedded node stops. */
  async close(): Promise<void> {
    this.#connection.close()
    this.#values = undefined
    await (this.#closing ??= this.#release?.())
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }

  #loadValues(): Promise<Values> {
    this.#connection.checkOpen()
    return (this.#values ??= import('./values/values.ts').then(
      ({ Values }) => new Values(this.#connection, { cacheSize: this.#cacheSize }),
    ))
  }

  async #forget<Result extends Api.Resolved>(broadcast: Result): Promise<Result> {
    const values = await this.#values
    values?.forget(broadcast)
    return broadcast
  }

  /** Reads to the end, since a failure may follow the last event. */
  async #watch(call: ApiCall, onProgress?: (event: Api.RolloutEvent) => void): Promise<Api.NodeProgress[]> {
    let last: Api.RolloutEvent | undefined
    for await (last of this.#connection.events<Api.RolloutEvent>(call)) onProgress?.(last)
    if (last?.event !== 'done') throw daemonLost()
    return last.nodes
  }
}
