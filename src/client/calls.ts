// Calls that more than one part of the library makes.
import type { FetchEvent, FetchRequest, PublishSettings, Resolved } from '../api/types.ts'
import { BcastdError } from '../base/errors.ts'
import { checkTag, parseReference } from '../content/reference.ts'
import { parseDuration } from '../settings/units.ts'
import { type Connection, daemonLost } from './connection.ts'
import type { Duration, FetchOptions, LifetimeOptions, WaitOptions } from './options.ts'

export const millisecondsOf = (duration?: Duration): number | undefined =>
  duration === undefined ? undefined : parseDuration(duration)

/** An empty or dotted reference would change the route that it is put into, so it is refused here. */
export function checkRef(ref: string): string {
  if (typeof ref !== 'string') {
    throw new BcastdError(
      'usage',
      'point at a broadcast with a string: a name, a digest, a tag, or the ref of a handle',
    )
  }
  parseReference(ref)
  return ref.trim()
}

export const broadcastPath = (ref: string, ...rest: string[]): string[] => ['broadcasts', checkRef(ref), ...rest]

/** Checked before a snapshot begins, since that may take minutes. */
export function publishSettings({ tag, base, replicas, ttl }: LifetimeOptions): PublishSettings {
  if (replicas !== undefined && !(Number.isInteger(replicas) && replicas >= 0)) {
    throw new BcastdError('usage', `replicas must be a whole number of nodes, not ${replicas}`)
  }
  const ttlMs = millisecondsOf(ttl)
  if (ttlMs === 0) throw new BcastdError('usage', 'a ttl must be longer than zero: leave it out for no end')
  return {
    tag: tag === undefined ? undefined : checkTag(tag),
    base: base === undefined ? undefined : checkRef(base),
    replicas,
    ttlMs,
  }
}

/** Costs no network for a known name, and fails for a destroyed one. */
export function resolveRef(connection: Connection, ref: string, { wait, signal }: WaitOptions): Promise<Resolved> {
  return connection.json({ path: ['refs', checkRef(ref)], query: { waitMs: millisecondsOf(wait) }, signal })
}

/** The events of a fetch up to `done`. The copy is safe from eviction until the loop over them ends. */
export async function* fetchEvents(
  connection: Connection,
  ref: string,
  options: FetchOptions & Pick<FetchRequest, 'pin' | 'manifestOnly' | 'clientVerifies'>,
): AsyncGenerator<FetchEvent, void> {
  const { only, wait, signal, onProgress, pin, manifestOnly, clientVerifies } = options
  const json: FetchRequest = { only, pin, manifestOnly, clientVerifies, waitMs: millisecondsOf(wait) }
  const call = { method: 'POST', path: broadcastPath(ref, 'fetch'), json, signal } as const
  for await (const event of connection.events<FetchEvent>(call)) {
    if (event.event === 'progress') {
      const { heldBytes, totalBytes, bytesPerSecond, sources, savedBytes } = event
      onProgress?.({ heldBytes, totalBytes, bytesPerSecond, sources, savedBytes })
    }
    yield event
    if (event.event === 'done') return
  }
  throw daemonLost()
}
