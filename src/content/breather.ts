import { setImmediate } from 'node:timers/promises'

const TURN_MS = 10

/** For long loops of blocking calls: await the result on each pass, and the event loop gets a turn every few ms. */
export function breather(): () => Promise<void> | undefined {
  let due = performance.now() + TURN_MS
  return () => {
    if (performance.now() < due) return undefined
    return setImmediate().then(() => {
      due = performance.now() + TURN_MS
    })
  }
}
