import type { Resolved } from '../../api/types.ts'
import { errnoOf } from '../../base/errors.ts'
import { refOf } from '../../content/reference.ts'
import { checkRef } from '../calls.ts'
import type { DestroyOptions, UnpersistOptions, WaitOptions } from '../options.ts'
import type { Encoded, Values } from './values.ts'

/** What is left of a handle after JSON or `postMessage`. `cluster.open` makes it a handle again. */
export interface BroadcastData {
  name: string
  digest?: string
  /** Bytes in shared memory, which `postMessage` passes on without copying them. */
  shared?: Encoded
}

export interface BytesOptions extends WaitOptions {
  /** Put them in a SharedArrayBuffer, which this handle then takes along to any thread that it is posted to. */
  shared?: boolean
}

export interface HandleHost {
  cluster: {
    unpersist(ref: string, options: UnpersistOptions): Promise<unknown>
    destroy(ref: string, options: DestroyOptions): Promise<unknown>
  }
  values(): Promise<Values>
}

/** A small, lazy stand-in for a broadcast. One opened by a tag stays with the broadcast that it first reads. */
export class Broadcast<Value = unknown> implements BroadcastData, AsyncDisposable {
  /** Such as `broadcast_4`. Until its first use, a handle opened by a tag or a digest has that here. */
  name: string
  digest?: string
  shared?: Encoded
  readonly #host: HandleHost
  /** Only the handle that created the broadcast has this, and only until it destroys it. */
  #created?: { value: Value }

  /** Use `cluster.broadcast` or `cluster.open`. */
  constructor(host: HandleHost, from: string | BroadcastData, created?: { value: Value }) {
    const data = typeof from === 'string' ? { name: from } : from
    this.name = checkRef(data?.name)
    this.digest = data.digest
    this.shared = data.shared
    this.#host = host
    this.#created = created
  }

  /** `name@digest`, once the digest is known. */
  get ref(): string {
    return this.digest === undefined ? this.name : refOf({ name: this.name, digest: this.digest })
  }

  /** Fetches and decodes it on first use. A file gives its bytes. Every caller gets the same object: do not change it. */
  async value(options: WaitOptions = {}): Promise<Value> {
    const { values, broadcast } = await this.#resolve(options)
    if (this.#created) return this.#created.value
    return (await values.value(broadcast, { ...options, from: this.shared })) as Value
  }

  /** A file's bytes, or a value as it is encoded. */
  async bytes({ shared = false, ...options }: BytesOptions = {}): Promise<Uint8Array> {
    const { values, broadcast } = await this.#resolve(options)
    if (shared) this.shared ??= await values.encoded(broadcast, { ...options, shared })
    return (shared ? this.shared! : await values.encoded(broadcast, { ...options, shared })).bytes
  }

  async unpersist(options: UnpersistOptions = {}): Promise<void> {
    await this.#host.cluster.unpersist(this.ref, options)
    this.shared = undefined
  }

  async destroy(options: DestroyOptions = {}): Promise<void> {
    await this.#host.cluster.destroy(this.ref, options)
    this.#created = this.shared = undefined
  }

  /** Destroys the broadcast if this handle created it. */
  async [Symbol.asyncDispose](): Promise<void> {
    try {
      if (this.#created) await this.destroy()
    } catch (error) {
      if (errnoOf(error) !== 'destroyed') throw error
    }
  }

  toJSON(): BroadcastData {
    return { name: this.name, digest: this.digest }
  }

  /** Asked on every use, so that no process reads a destroyed broadcast out of its own memory. */
  async #resolve(options: WaitOptions): Promise<{ values: Values; broadcast: Resolved }> {
    const values = await this.#host.values()
    const broadcast = await values.resolve(this.ref, options)
    // A tag may move between two first reads that run at once.
    if (this.digest !== undefined && this.digest !== broadcast.digest) return this.#resolve(options)
    this.name = broadcast.name
    this.digest = broadcast.digest
    return { values, broadcast }
  }
}
