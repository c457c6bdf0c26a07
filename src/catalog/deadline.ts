import { addAbortListener } from 'node:events'

/** Runs `work` with a signal that also aborts after `ms`, and leaves no timer or listener behind. */
export async function withDeadline<T>(
  ms: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted()
  const deadline = new AbortController()
  const timer = setTimeout(() => deadline.abort(new Error(`no answer within ${ms} ms`)), ms)
  const listener = addAbortListener(signal, () => deadline.abort(signal.reason))
  try {
    return await work(deadline.signal)
  } finally {
    clearTimeout(timer)
    listener[Symbol.dispose]()
  }
}

/** Waits for `work`, but no longer than `ms`. The work itself goes on. */
export async function waitAtMost(ms: number, signal: AbortSignal, work: Promise<unknown>): Promise<void> {
  await withDeadline(ms, signal, (deadline) =>
    Promise.race([work, new Promise((resolve) => deadline.addEventListener('abort', resolve))]),
  )
  signal.throwIfAborted()
}
