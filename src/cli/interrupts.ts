import { setTimeout as sleep } from 'node:timers/promises'
import { BcastdError, errnoOf, isOutOfSpace } from '../base/errors.ts'

/** As a shell reports a process that each one ended. */
const EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGPIPE: 141, SIGTERM: 143 }
type Signal = keyof typeof EXIT_CODES
/** Whatever is still cleaning up by then is cut off, so that a stop takes no more than five seconds. */
const GRACE_MS = 4500
const POLL_MS = 5

export class Interrupted extends Error {
  readonly exitCode: number

  constructor(signal: Signal) {
    super(`interrupted by ${signal}`)
    this.exitCode = EXIT_CODES[signal]
  }
}

function outputFailure(error: Error): Error {
  if (!isOutOfSpace(error)) return error
  return new BcastdError('no-space', 'no space where standard output leads: make room and try again')
}

/** Its signal aborts when standard output fails, and after `catchSignals` on Ctrl-C and its like. */
export class Interrupts {
  readonly #controller = new AbortController()
  readonly signal = this.#controller.signal
  #catching = false
  #deadline?: NodeJS.Timeout

  constructor() {
    process.stdout.on('error', (error) =>
      this.#controller.abort(errnoOf(error) === 'EPIPE' ? new Interrupted('SIGPIPE') : outputFailure(error)),
    )
    // Messages that nobody reads are no reason to stop.
    process.stderr.on('error', () => {})
  }

  /**
   * For when there is something to clean up, and no sooner: a handler cannot run while settings or the secret are being
   * read, and their files may be pipes that nobody writes to.
   */
  catchSignals(): void {
    if (this.#catching) return
    this.#catching = true
    for (const name of ['SIGHUP', 'SIGINT', 'SIGTERM'] as const) process.on(name, () => this.#interrupt(name))
  }

  /** After a signal, file calls may still be under way. The event loop must run until they end or are cut off. */
  async exit(code: number): Promise<never> {
    while (this.#deadline && hasFileCalls()) await sleep(POLL_MS)
    process.exit(code)
  }

  #interrupt(name: Signal): void {
    // A second Ctrl-C does not wait for the clean-up.
    if (this.signal.aborted && name === 'SIGINT') cutOff(name)
    this.#deadline ??= setTimeout(() => cutOff(name), GRACE_MS).unref()
    this.#controller.abort(new Interrupted(name))
  }
}

const hasFileCalls = (): boolean => process.getActiveResourcesInfo().some((kind) => kind.startsWith('FSReq'))

/** An exit waits for every file call, and one on a device or a lost mount may never return. The signal itself does not. */
function cutOff(name: Signal): never {
  if (hasFileCalls()) process.once('exit', () => process.removeAllListeners(name).kill(process.pid, name))
  process.exit(EXIT_CODES[name])
}
