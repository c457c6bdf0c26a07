import type { Worker } from 'node:worker_threads'
import { Batch } from '../base/batch.ts'
import { errorFrom } from '../base/thrown.ts'
import { startWorker } from '../base/workers.ts'
import type { Carrier } from './carrier.ts'
import type { Command, Job, Order, Report, Reporter } from './jobs.ts'
import { Mover, type MoverOptions } from './mover.ts'

/** A job that is under way. */
export interface Task {
  readonly id: number
  readonly thread: Thread
  order(order: Order): void
}

/** The main thread's end of one mover. Reports never come in the middle of a call to it. */
export abstract class Thread {
  readonly #reporters = new Map<number, Reporter>()
  #lastId = 0
  #onIdle?: () => void

  start(job: Job, onReport: Reporter): Task {
    const task = this.register(onReport)
    this.post({ ...job, id: task.id })
    return task
  }

  /** Resolves when the job is done, and fails with its trouble. */
  run(job: Job, onReport: Reporter): Promise<void> {
    return new Promise((resolve, reject) =>
      this.start(job, (report) => {
        onReport(report)
        if (report.type === 'done') return report.trouble ? reject(errorFrom(report.trouble)) : resolve()
      }),
    )
  }

  /** Makes sure that the mover will know of all jobs so far before it sees anything that follows from them. */
  flush(): void {}

  /** Cancels every job, and waits until what was verified has been written. */
  async stop(): Promise<void> {
    for (const id of this.#reporters.keys()) this.post({ type: 'cancel', id })
    if (this.#reporters.size > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve))
  }

  protected abstract post(command: Command): void

  protected register(onReport: Reporter): Task {
    const id = ++this.#lastId
    this.#reporters.set(id, onReport)
    const order = (order: Order) => {
      if (this.#reporters.has(id)) this.post({ ...order, id })
    }
    return { id, thread: this, order }
  }

  protected readonly deliver = (reports: [id: number, Report][]): void => {
    for (const [id, report] of reports) {
      const reporter = this.#reporters.get(id)
      if (report.type === 'done') this.#reporters.delete(id)
      reporter?.(report)
    }
    if (this.#reporters.size === 0) this.#onIdle?.()
  }
}

export class MainThread extends Thread {
  readonly #mover: Mover

  constructor(options: MoverOptions) {
    super()
    const reports = new Batch(this.deliver, queueMicrotask)
    this.#mover = new Mover({ report: (...report) => reports.add(report), catchUp() {} }, options)
  }

  /** The result's id names the stream as a pipe. */
  adopt(stream: Carrier, onMessage: (payload: Buffer) => void, onReport: Reporter): Task {
    const task = this.register(onReport)
    this.#mover.adopt(task.id, stream, onMessage)
    return task
  }

  protected post(command: Command): void {
    this.#mover.obey(command)
  }
}

export class WorkerThread extends Thread {
  readonly #worker: Worker
  readonly #commands = new Batch<Command>((batch) => this.#worker.postMessage(batch), queueMicrotask)

  /** An error in a worker is a bug, and ends the process as it would on the main thread. */
  constructor(options: MoverOptions) {
    super()
    this.#worker = startWorker('#mover-worker', options)
    this.#worker.on('message', this.deliver)
  }

  override flush(): void {
    this.#commands.flush()
  }

  override async stop(): Promise<void> {
    await super.stop()
    await this.#worker.terminate()
  }

  protected post(command: Command): void {
    this.#commands.add(command)
  }
}
