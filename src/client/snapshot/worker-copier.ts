import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import { BcastdError, type ErrorCode } from '../../base/errors.ts'
import type { Destination, CopyRun } from './copy-run.ts'

/** Left alone, each thread lets tens of MiB of garbage gather, and a copier keeps nothing. */
const LIMITS = { maxYoungGenerationSizeMb: 6 }

/** An error loses its class and its fields between threads, so it travels as these. */
interface Thrown {
  explained: boolean
  message: string
  code?: string
  errno?: number
}

export type Reply = { hashes: Uint8Array } | { failure: Thrown }

/** A `RunCopier` on a thread of its own. It takes several runs at once, and answers them in order. */
export class WorkerCopier {
  readonly #worker: Worker
  readonly #waiting: { resolve(hashes: Uint8Array): void; reject(error: unknown): void }[] = []

  constructor(destination: Destination) {
    const entry = createRequire(import.meta.url).resolve('#snapshot-worker')
    // The program's own flags, such as --input-type, are not meant for this entry.
    this.#worker = new Worker(entry, { workerData: destination, execArgv: [], resourceLimits: LIMITS })
    this.#worker.on('message', (reply: Reply) => {
      const waiter = this.#waiting.shift()
      if ('hashes' in reply) waiter?.resolve(reply.hashes)
      else waiter?.reject(revive(reply.failure))
    })
    this.#worker.on('error', (error) => {
      for (const waiter of this.#waiting.splice(0)) waiter.reject(error)
    })
  }

  copy(run: CopyRun): Promise<Uint8Array> {
    this.#worker.postMessage(run)
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }))
  }

  async stop(): Promise<void> {
    await this.#worker.terminate()
  }
}

const revive = ({ explained, message, code, errno }: Thrown): Error =>
  explained ? new BcastdError(code as ErrorCode, message) : Object.assign(new Error(message), { code, errno })
