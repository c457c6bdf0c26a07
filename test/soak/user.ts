import { mkdtemp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { errorOf } from '../../src/api/failure.ts'
import type { ErrorBody } from '../../src/api/types.ts'
import { BcastdError, messageOf } from '../../src/base/errors.ts'
import { Scope } from '../../src/base/scope.ts'
import type { Cluster } from '../../src/client/cluster.ts'
import type { Kind } from '../../src/content/manifest.ts'
import { open } from '../daemon/support.ts'
import { fingerprint } from '../support/samples.ts'
import type { Attempt, Checker, Printed } from './checker.ts'
import type { Conditions } from './conditions.ts'
import { makeFileOrDirectory, makeRelease, makeValue, spoil, summarizePath, summarizeValue } from './contents.ts'
import type { Dice } from './dice.ts'
import type { Tally } from './tally.ts'

/** The longest freeze, with room for the timeouts that follow it. */
const HUNG_AFTER_MS = 90_000

type Settings = { replicas?: number; tag?: string; ttl?: number }
type Publish = (
  unique: string,
  options: Settings & { signal: AbortSignal },
) => Promise<Pick<Printed, 'name' | 'ref' | 'content'> & { digest?: string }>

interface Dependencies {
  client: Cluster
  checker: Checker
  conditions: Conditions
  operations: Tally
  /** The calls that began and succeeded during a partition. */
  divided: Tally
  failures: Tally
}

/** Uses one node through the library, and tells the checker what came of each call. */
export class User {
  readonly node: number
  readonly client: Cluster
  readonly #deps: Dependencies
  readonly #dir: string
  readonly socket: string
  #published = 0

  constructor(deps: Dependencies, { node, dir, socket }: { node: number; dir: string; socket: string }) {
    this.#deps = deps
    this.client = deps.client
    this.node = node
    this.#dir = dir
    this.socket = socket
  }

  publish(kind: Kind, dice: Dice, settings: Settings): Promise<void> {
    const operation = settings.ttl ? 'publish with a ttl' : `publish ${kind}`
    return this.#print(operation, kind, settings, (unique, options) => this.#publish(kind, dice, unique, options))
  }

  /** Publishes an edited version of what other releases were. */
  release(dice: Dice, settings: Settings): Promise<void> {
    return this.#print('release', 'file', settings, async (unique, options) => {
      const bytes = makeRelease(dice, unique)
      return { content: fingerprint(bytes), ...(await this.client.publish(bytes, options)) }
    })
  }

  #print(operation: string, kind: Kind, settings: Settings, publish: Publish): Promise<void> {
    const unique = `${this.node}/${this.#published++}`
    return this.attempt(operation, async (signal, attempt) => {
      const { name, digest, ref, content } = await publish(unique, { ...settings, signal })
      const facts = { name, digest: digest!, ref, kind, content, publisher: this.node, printedAt: performance.now() }
      const endsAt = attempt.startedAt + (settings.ttl ?? Infinity)
      this.#deps.checker.published(attempt, { ...facts, endsAt, pinnedOn: new Set(), damage: new Map(), fate: 'live' })
    })
  }

  async #publish(kind: Kind, dice: Dice, unique: string, options: { signal: AbortSignal }) {
    if (kind === 'value') {
      const value = makeValue(dice, unique)
      const { name, digest, ref } = await this.client.broadcast(value, options)
      return { name, digest, ref, content: summarizeValue(value) }
    }
    return this.#inScratch(async (path) => {
      await makeFileOrDirectory(dice, unique, path, kind)
      return { content: await summarizePath(path, kind), ...(await this.client.publish(path, options)) }
    })
  }

  get(broadcast: Printed): Promise<void> {
    const { name, kind } = broadcast
    const read = async (signal: AbortSignal) => {
      if (kind === 'value') return summarizeValue(await this.client.open(name).value({ signal }))
      return this.#inScratch(async (output) =>
        summarizePath((await this.client.get(name, { output, signal })).path, kind),
      )
    }
    return this.attempt(
      'get',
      async (signal, attempt) => this.#deps.checker.fetched(attempt, broadcast, await read(signal)),
      broadcast,
    )
  }

  /** With `careless`, it then changes or adds files there. */
  path(broadcast: Printed, careless?: Dice): Promise<void> {
    const { checker } = this.#deps
    const pin = async (signal: AbortSignal, attempt: Attempt) => {
      const { path } = await this.client.path(broadcast.ref, { signal })
      checker.readInPlace(attempt, broadcast, await summarizePath(path, broadcast.kind).catch(messageOf))
      if (!careless) return
      checker.damaged(this.node, broadcast)
      // A destroy may have taken the files.
      await spoil(careless, path, broadcast.kind).catch(() => {})
      // Again, since the files may have been seen whole in between.
      checker.damaged(this.node, broadcast)
    }
    return this.attempt(careless ? 'path and spoil' : 'path', pin, broadcast)
  }

  /** Reads a file through the library or over HTTP, and stalls for a while after its first bytes. */
  readSlowly(broadcast: Printed, dice: Dice): Promise<void> {
    const [overHttp, stallMs] = [dice.oneIn(2), dice.pick([200, 1500, 5000])]
    const read = async (signal: AbortSignal, attempt: Attempt) => {
      const chunks: Buffer[] = []
      const { name } = broadcast
      for await (const chunk of overHttp ? this.#content(name, signal) : this.client.read(name, { signal })) {
        if (chunks.push(Buffer.from(chunk)) === 1) await sleep(stallMs)
      }
      this.#deps.checker.fetched(attempt, broadcast, fingerprint(Buffer.concat(chunks)))
    }
    return this.attempt('slow read', read, broadcast)
  }

  async *#content(name: string, signal: AbortSignal): AsyncIterable<Uint8Array> {
    try {
      const response = await open({ socketPath: this.socket, path: `/v1/broadcasts/${name}/content`, signal })
      if (response.statusCode !== 200) throw errorOf((await json(response)) as ErrorBody)
      yield* response
    } catch (error) {
      // A body that is cut short gives no reason.
      throw error instanceof BcastdError ? error : new BcastdError('unreachable', messageOf(error))
    }
  }

  lookUp({ name }: Printed): Promise<void> {
    return this.attempt('info', async (signal, attempt) => {
      this.#deps.checker.resolved(attempt, await this.client.info(name, { signal }))
    })
  }

  unpersist(broadcast: Printed, everywhere: boolean): Promise<void> {
    broadcast.pinnedOn.delete(this.node)
    return this.attempt('unpersist', (signal) => this.client.unpersist(broadcast.ref, { everywhere, signal }))
  }

  destroy(broadcast: Printed): Promise<void> {
    broadcast.fate = 'doubtful'
    return this.attempt('destroy', async (signal) => {
      await this.client.destroy(broadcast.ref, { force: true, signal }).catch((error) => {
        if (error.code !== 'destroyed') throw error
      })
      broadcast.fate = 'destroyed'
      broadcast.destroyedBy = { node: this.node, at: performance.now() }
    })
  }

  async attempt(
    operation: string,
    work: (signal: AbortSignal, attempt: Attempt) => Promise<unknown>,
    wanted?: Printed,
  ) {
    const { checker, conditions, operations, divided, failures } = this.#deps
    const attempt = { node: this.node, operation, startedAt: performance.now() }
    using deadline = new Scope([], HUNG_AFTER_MS)
    operations.add(operation)
    try {
      const wasDivided = conditions.isDivided
      await work(deadline.signal, attempt)
      if (wasDivided && conditions.isDivided) divided.add(operation)
    } catch (error) {
      const code = deadline.signal.aborted ? 'hung' : error instanceof BcastdError ? error.code : 'thrown'
      failures.add(code)
      checker.failed(attempt, { code, message: messageOf(error) }, wanted)
    }
  }

  async #inScratch<T>(work: (path: string) => Promise<T>): Promise<T> {
    const folder = await mkdtemp(join(this.#dir, 'scratch-'))
    return work(join(folder, 'model')).finally(() => rm(folder, { recursive: true, force: true }))
  }
}
