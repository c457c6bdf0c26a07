import type { Logger } from 'pino'
import { errorFrom } from '../../base/thrown.ts'
import type { Task, Thread } from '../../blocks/thread.ts'
import type { Threads } from '../../blocks/threads.ts'

/** The pipes that one request's blocks go down. Both ends give piece `n` to pipe `n % length`. */
export type Pipes = Task[]

export const pipeOf = (pipes: Pipes, piece: number): Task => pipes[piece % pipes.length]!

export interface LaneSettings {
  enabled: boolean
  /** 0 for any. */
  port: number
}

/** Where this node's threads listen for lanes: a port each, since a socket cannot pass from one thread to another. */
export class LanePorts {
  /** The main thread's, if it listens. */
  port?: number
  readonly #threads: Threads
  readonly #log: Logger
  readonly #hosts: string[]
  readonly #settings: LaneSettings
  readonly #ports = new Map<Thread, Promise<number>>()

  constructor({ threads, log }: { threads: Threads; log: Logger }, hosts: string[], settings: LaneSettings) {
    this.#threads = threads
    this.#log = log
    this.#hosts = hosts
    this.#settings = settings
  }

  async start(): Promise<void> {
    try {
      if (this.#settings.enabled) this.port = await this.#portOf(this.#threads.main)
    } catch (error) {
      this.#log.warn(`the direct lane is off, and peers will use the slower libp2p stream: ${(error as Error).message}`)
    }
  }

  /** A firewall may open nothing but a fixed port, so with one, the main thread takes every lane. */
  listeners(): Promise<{ thread: Thread; port: number }[]> {
    const threads = this.#settings.port === 0 ? this.#threads.all : [this.#threads.main]
    return Promise.all(threads.map(async (thread) => ({ thread, port: await this.#portOf(thread) })))
  }

  #portOf(thread: Thread): Promise<number> {
    const listen = () =>
      new Promise<number>((resolve, reject) =>
        thread.start({ type: 'listen', hosts: this.#hosts, port: this.#settings.port }, (report) => {
          if (report.type === 'listening') resolve(report.port)
          if (report.type === 'done') reject(errorFrom(report.trouble ?? { message: 'the node is stopping' }))
        }),
      )
    if (!this.#ports.has(thread)) this.#ports.set(thread, listen())
    return this.#ports.get(thread)!
  }
}
