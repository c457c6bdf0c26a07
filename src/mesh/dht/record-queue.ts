import { MAX_BATCH } from './record-router.ts'

/** Beyond this many, ids are not queued but found again in a pass over everything held. */
const MAX_QUEUED = 16_384

/** The ids whose records are due, in bounded memory. */
export class RecordQueue {
  readonly #first = new Set<string>()
  readonly #rest = new Set<string>()
  #list: (() => AsyncIterable<string>) | undefined
  #holds: (id: string) => boolean = () => true
  #pass: AsyncIterator<string> | undefined
  #passDue = false
  #sending = 0

  /** A pass counts as one, since its length is not known ahead. */
  get size(): number {
    return this.#first.size + this.#rest.size + this.#sending + (this.#pass || this.#passDue ? 1 : 0)
  }

  source(list: () => AsyncIterable<string>, holds: (id: string) => boolean): void {
    this.#list = list
    this.#holds = holds
  }

  add(ids: string[], first: boolean): void {
    const queue = first ? this.#first : this.#rest
    for (const id of ids) {
      if (queue.size >= MAX_QUEUED) return this.addAll()
      queue.add(id)
    }
  }

  /** Queues a pass over everything held. One that is under way finishes first, so that its end is reached. */
  addAll(): void {
    this.#passDue = this.#list !== undefined
  }

  /** Hands the next ids to `send`, and takes them back if it fails. */
  async sendBatch({ firstOnly }: { firstOnly: boolean }, send: (ids: string[]) => Promise<void>): Promise<void> {
    if (!firstOnly) await this.#refill()
    const first = take(this.#first, MAX_BATCH)
    const rest = take(this.#rest, firstOnly ? 0 : MAX_BATCH - first.length)
    const ids = [...first, ...rest].filter(this.#holds)
    this.#sending = ids.length
    try {
      if (ids.length > 0) await send(ids)
    } catch (error) {
      this.add(first, true)
      this.add(rest, false)
      throw error
    } finally {
      this.#sending = 0
    }
  }

  async close(): Promise<void> {
    await this.#pass?.return?.()
  }

  async #refill(): Promise<void> {
    if (this.#passDue && !this.#pass) {
      this.#pass = this.#list?.()[Symbol.asyncIterator]()
      this.#passDue = false
    }
    while (this.#pass && this.#rest.size < MAX_BATCH) {
      const next = await this.#pass.next()
      if (next.done) this.#pass = undefined
      else this.#rest.add(next.value)
    }
  }
}

function take(queue: Set<string>, count: number): string[] {
  const taken: string[] = []
  for (const id of queue) {
    if (taken.length === count) break
    taken.push(id)
    queue.delete(id)
  }
  return taken
}
