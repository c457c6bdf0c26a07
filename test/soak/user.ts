import { mkdtemp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { Cluster } from '../../src/client/cluster.ts'
import { BcastdError, messageOf } from '../../src/content/errors.ts'
import type { Kind } from '../../src/content/manifest.ts'
import { Scope } from '../../src/content/scope.ts'
import type { Attempt, Checker, Printed } from './checker.ts'
import { makeFileOrDirectory, makeValue, summarizePath, summarizeValue } from './contents.ts'
import type { Dice } from './dice.ts'
import type { Tally } from './tally.ts'

/** The longest freeze, with room for the timeouts that follow it. */
const HUNG_AFTER_MS = 90_000

interface Dependencies {
  client: Cluster
  checker: Checker
  operations: Tally
  failures: Tally
}

/** Uses one node through the library, and tells the checker what came of each call. */
export class User {
  readonly node: number
  readonly client: Cluster
  readonly #deps: Dependencies
  readonly #dir: string
  #published = 0

  constructor(deps: Dependencies, { node, dir }: { node: number; dir: string }) {
    this.#deps = deps
    this.client = deps.client
    this.node = node
    this.#dir = dir
  }

  publish(kind: Kind, dice: Dice, settings: { replicas?: number; tag?: string }): Promise<void> {
    const unique = `${this.node}/${this.#published++}`
    return this.attempt(`publish ${kind}`, async (signal, attempt) => {
      const { name, digest, ref, content } = await this.#publish(kind, dice, unique, { ...settings, signal })
      const facts = { name, digest: digest!, ref, kind, content, publisher: this.node, printedAt: performance.now() }
      this.#deps.checker.published(attempt, { ...facts, pinnedOn: new Set(), fate: 'live' })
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
    const { ref, kind } = broadcast
    const read = async (signal: AbortSignal) => {
      if (kind === 'value') return summarizeValue(await this.client.open(ref).value({ signal }))
      return this.#inScratch(async (output) =>
        summarizePath((await this.client.get(ref, { output, signal })).path, kind),
      )
    }
    return this.attempt(
      'get',
      async (signal, attempt) => this.#deps.checker.fetched(attempt, broadcast, await read(signal)),
      broadcast,
    )
  }

  path(broadcast: Printed): Promise<void> {
    const pin = async (signal: AbortSignal, attempt: Attempt) => {
      const { path } = await this.client.path(broadcast.ref, { signal })
      if (broadcast.kind !== 'value') {
        const content = await summarizePath(path, broadcast.kind).catch(messageOf)
        // A destroy takes the store's files away from under their readers.
        if (broadcast.fate === 'live') this.#deps.checker.fetched(attempt, broadcast, content)
      }
      broadcast.pinnedOn.add(this.node)
    }
    return this.attempt('path', pin, broadcast)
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
    })
  }

  async attempt(
    operation: string,
    work: (signal: AbortSignal, attempt: Attempt) => Promise<unknown>,
    wanted?: Printed,
  ) {
    const { checker, operations, failures } = this.#deps
    const attempt = { node: this.node, operation, startedAt: performance.now() }
    using deadline = new Scope([], HUNG_AFTER_MS)
    operations.add(operation)
    try {
      await work(deadline.signal, attempt)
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
