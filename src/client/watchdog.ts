import type { ClientRequest } from 'node:http'
import { BcastdError, errnoOf } from '../base/errors.ts'

const ASK_AFTER_SECONDS = 5
/** Generous, since a daemon on an overloaded machine can take half a minute to answer. */
const GIVE_UP_AFTER_SECONDS = 45

export const daemonFrozen = (): BcastdError =>
  new BcastdError(
    'unreachable',
    'the daemon does not answer: if its process is stopped, resume it with "kill -CONT"; otherwise kill it and start it again',
  )

/** Connecting to a Unix socket fails this way when its queue is full of connections that nobody has accepted. */
export const isQueueFull = (error: unknown): boolean => errnoOf(error) === 'EAGAIN'

interface Dependencies {
  /** Sends a request that a live daemon answers at once. */
  ask(): ClientRequest
  onFrozen(): void
}

/**
 * Tells a frozen daemon from a call that is rightly long and silent, by asking the daemon something else meanwhile.
 * It counts ticks and reads no clock, so time for which this process was itself blocked or suspended does not count.
 */
export class Watchdog {
  readonly #deps: Dependencies
  #ticker?: NodeJS.Timeout
  #question?: ClientRequest
  #silentSeconds = 0

  constructor(deps: Dependencies) {
    this.#deps = deps
  }

  start(): void {
    this.#ticker ??= setInterval(() => this.#tick(), 1000).unref()
  }

  stop(): void {
    clearInterval(this.#ticker)
    this.#question?.destroy()
    this.#ticker = this.#question = undefined
    this.#silentSeconds = 0
  }

  #tick(): void {
    if (++this.#silentSeconds >= GIVE_UP_AFTER_SECONDS) {
      this.stop()
      this.#deps.onFrozen()
    } else if (this.#silentSeconds >= ASK_AFTER_SECONDS) {
      this.#question ??= this.#ask()
    }
  }

  #ask(): ClientRequest {
    const question = this.#deps.ask()
    const settle = (error?: Error) => {
      if (this.#question !== question) return
      this.#question = undefined
      // Any other failure says nothing of a freeze, and a daemon that has died ends its calls by itself.
      if (!isQueueFull(error)) this.#silentSeconds = 0
    }
    return question.on('error', settle).on('response', (response) => {
      response.resume()
      settle()
    })
  }
}
