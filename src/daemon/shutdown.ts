import { once, setMaxListeners } from 'node:events'
import type { Logger } from 'pino'
import { BcastdError, messageOf } from '../base/errors.ts'
import { withDeadline } from '../base/waiting.ts'

/** A step that overruns is left behind, so that the later ones still run. To the store that is no worse than a crash. */
const BUDGET_MS = 3500
const LEAST_STEP_MS = 150

/** Undoes what starting did, in reverse order. */
export class Shutdown {
  readonly #log: Logger
  readonly #begun = new AbortController()
  readonly #steps: { name: string; undo: () => unknown }[] = []
  readonly finished: Promise<void> = once(this.signal, 'abort').then(() => this.#undoAll())

  constructor(log: Logger) {
    this.#log = log
    setMaxListeners(0, this.signal)
  }

  /** Aborts as stopping begins. All background work hangs on it. */
  get signal(): AbortSignal {
    return this.#begun.signal
  }

  defer(name: string, undo: () => unknown): void {
    this.#steps.push({ name, undo })
  }

  /** For a step that must come after all that are known so far. */
  deferToEnd(name: string, undo: () => unknown): void {
    this.#steps.unshift({ name, undo })
  }

  /** Runs work that nobody waits for. Its failure is logged, unless stopping caused it. */
  background(what: string, work: Promise<unknown>): void {
    work.catch((error: unknown) => {
      if (!this.signal.aborted) this.#log.warn({ error: messageOf(error) }, `could not ${what}`)
    })
  }

  run(): Promise<void> {
    this.#begun.abort(new BcastdError('no-daemon', 'the daemon has stopped: "bcastd start --detach" starts it again'))
    return this.finished
  }

  async #undoAll(): Promise<void> {
    const deadline = performance.now() + BUDGET_MS
    for (const { name, undo } of this.#steps.toReversed()) {
      const allowedMs = Math.max(LEAST_STEP_MS, 0.75 * (deadline - performance.now()))
      await withDeadline(undefined, allowedMs, async () => undo()).catch((error: unknown) =>
        this.#log.warn({ part: name, error: messageOf(error) }, 'a part did not stop cleanly'),
      )
    }
  }
}
