import { errnoOf } from '../../base/errors.ts'
import { parseReference } from '../../content/reference.ts'
import { isPathPin } from '../../store/copy.ts'
import type { Pin, Store } from '../../store/store.ts'

/**
 * Runs `fetch`, and pins what it brought. A pin by name lasts until `unpersist`. A tag has two, which pass from version
 * to version: for the one that is being loaded, and for the one that is still being served.
 */
export async function pinForPath<Result>(
  store: Store,
  { ref, digest }: { ref: string; digest: string },
  fetch: () => Promise<Result>,
): Promise<Result> {
  const reference = parseReference(ref)
  if (reference.type !== 'tag') {
    const result = await fetch()
    await store.pin(digest, 'path')
    return result
  }

  const [latest, previous] = [`path:latest:${reference.tag}`, `path:previous:${reference.tag}`] as const
  const othersWith = (pin: Pin) => store.pinnedBy(pin).filter((other) => other !== digest)
  const result = await fetch().catch(async (error: unknown) => {
    // The oldest is about to lose its pin. Letting it go first makes a quota that holds two enough.
    const [oldest] = othersWith(latest).length > 0 ? othersWith(previous) : []
    if (errnoOf(error) !== 'no-space' || !oldest) throw error
    await store.unpin(oldest, previous)
    return fetch().catch((again: unknown) => store.pin(oldest, previous).then(() => Promise.reject(again)))
  })

  // Pins change at once, and only their saving takes time, so two of these cannot interleave.
  const [older, oldest] = [othersWith(latest), othersWith(latest).length > 0 ? store.pinnedBy(previous) : []]
  await Promise.all([
    ...oldest.map((other) => store.unpin(other, previous)),
    ...older.flatMap((other) => [store.unpin(other, latest), store.pin(other, previous)]),
    store.pin(digest, latest),
  ])
  for (const other of oldest) if (!store.holding(other)?.pins.some(isPathPin)) await store.dropViews(other)
  return result
}
