import { BcastdError, errnoOf, isOutOfSpace } from '../content/errors.ts'

/** As a shell reports a process that each one ended. */
const EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGPIPE: 141, SIGTERM: 143 }
/** Whatever is still cleaning up by then is cut off, so that a stop never takes more than five seconds. */
const GRACE_MS = 4500

export class Interrupted extends Error {
  readonly exitCode: number

  constructor(signal: keyof typeof EXIT_CODES) {
    super(`interrupted by ${signal}`)
    this.exitCode = EXIT_CODES[signal]
  }
}

function outputFailure(error: Error): Error {
  if (!isOutOfSpace(error)) return error
  return new BcastdError('no-space', 'no space where standard output leads: make room and try again')
}

/** Aborts on Ctrl-C and its like, and when standard output fails. A second Ctrl-C does not wait for the clean-up. */
export function watchInterrupts(): AbortSignal {
  const controller = new AbortController()
  for (const name of ['SIGHUP', 'SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      if (controller.signal.aborted && name === 'SIGINT') process.exit(EXIT_CODES[name])
      setTimeout(() => process.exit(EXIT_CODES[name]), GRACE_MS).unref()
      controller.abort(new Interrupted(name))
    })
  }
  process.stdout.on('error', (error) =>
    controller.abort(errnoOf(error) === 'EPIPE' ? new Interrupted('SIGPIPE') : outputFailure(error)),
  )
  // Messages that nobody reads are no reason to stop.
  process.stderr.on('error', () => {})
  return controller.signal
}
