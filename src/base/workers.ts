import { createRequire } from 'node:module'
import { parentPort, Worker } from 'node:worker_threads'
import { errorFrom, type Thrown, thrownOf } from './thrown.ts'

/** One of the `imports` of package.json, each of which is bundled by itself. */
type Entry = `#${string}-worker`
type Functions = Record<string, (...args: never[]) => unknown>
type Call = [id: number, name: string, args: never[]]
type Reply = { id: number; result?: unknown; thrown?: Thrown }

/** A worker's heap holds little but what dies young. Its default nursery alone would take 48 MiB. */
const LIMITS = { maxYoungGenerationSizeMb: 6 }

export function startWorker(entry: Entry, workerData?: unknown): Worker {
  // The program's own flags, such as --input-type, are not meant for this entry.
  return new Worker(createRequire(import.meta.url).resolve(entry), { workerData, execArgv: [], resourceLimits: LIMITS })
}

/** In a worker: lets a `Remote` call these. */
export function serveCalls(functions: Functions): void {
  const reply = (reply: Reply) => parentPort!.postMessage(reply)
  parentPort!.on('message', ([id, name, args]: Call) => {
    new Promise((resolve) => resolve(functions[name]!(...args))).then(
      (result) => reply({ id, result }),
      (error: unknown) => reply({ id, thrown: thrownOf(error) }),
    )
  })
}

/** Starts a worker, and calls the functions that it serves. */
export class Remote<Served extends Functions> {
  readonly #worker: Worker
  readonly #waiting = new Map<number, { resolve(result: unknown): void; reject(error: unknown): void }>()
  #lastId = 0
  /** Why the thread ended, or is about to. */
  #end?: { reason: unknown }

  constructor(entry: Entry, workerData?: unknown) {
    this.#worker = startWorker(entry, workerData)
    this.#worker.on('message', ({ id, result, thrown }: Reply) => {
      if (thrown) this.#waiting.get(id)?.reject(errorFrom(thrown))
      else this.#waiting.get(id)?.resolve(result)
      this.#waiting.delete(id)
    })
    this.#worker.on('error', (reason) => (this.#end ??= { reason }))
    // Only now is it certain that they do nothing more.
    this.#worker.on('exit', () => this.#waiting.forEach((call) => call.reject(this.#end?.reason)))
  }

  call<Name extends keyof Served & string>(
    name: Name,
    ...args: Parameters<Served[Name]>
  ): Promise<Awaited<ReturnType<Served[Name]>>> {
    if (this.#end) return Promise.reject(this.#end.reason)
    const id = ++this.#lastId
    this.#worker.postMessage([id, name, args] satisfies Call)
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }))
  }

  /** Takes no more calls, and ends the thread once `spared` have settled. The others fail with `reason`. */
  async stop(
    reason: unknown = new Error('the thread was stopped'),
    spared: Iterable<Promise<unknown>> = [],
  ): Promise<void> {
    this.#end ??= { reason }
    await Promise.allSettled(spared)
    await this.#worker.terminate()
  }
}
