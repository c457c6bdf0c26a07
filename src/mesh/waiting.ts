import { setMaxListeners } from 'node:events'

/** Settles like `promise`, or rejects when `signal` aborts. The work behind the promise goes on. */
export async function until<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  const aborted = Promise.withResolvers<never>()
  const abort = () => aborted.reject(signal.reason)
  if (signal.aborted) abort()
  // One signal often covers many calls at once, which is no leak.
  setMaxListeners(0, signal)
  signal.addEventListener('abort', abort)
  try {
    return await Promise.race([aborted.promise, promise])
  } finally {
    signal.removeEventListener('abort', abort)
  }
}
