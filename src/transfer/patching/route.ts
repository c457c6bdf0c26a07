import type { Step } from '../../store/patches.ts'
import type { Wanted } from '../subject.ts'

/** A step, and the name that was published with it. */
export interface Leg extends Step {
  broadcast: Wanted
}

/** Each is a question to a peer, and a file that stays open. */
const MAX_LEGS = 32

/** The fewest steps that lead from a version that is held to `target`, oldest first. Empty if there is no such way. */
export function routeTo(
  target: string,
  { named, isHeld }: { named: (digest: string) => Wanted[]; isHeld: (digest: string) => boolean },
): Leg[] {
  // The same content may have been published several times, each with a base of its own.
  const routes = new Map<string, Leg[]>([[target, []]])
  for (const [digest, onward] of routes) {
    if (onward.length === MAX_LEGS) break
    for (const broadcast of named(digest)) {
      const { base } = broadcast
      if (base === undefined || routes.has(base)) continue
      const route = [{ base, target: digest, broadcast }, ...onward]
      if (isHeld(base)) return route
      routes.set(base, route)
    }
  }
  return []
}
