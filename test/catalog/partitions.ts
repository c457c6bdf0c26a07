import { vi } from 'vitest'
import { Roster } from '../../src/mesh/control/roster.ts'
import { eventually, meet, type Member } from './support.ts'

export const isFar = ({ number }: { number: number }): boolean => number > 10 ** 14

const admit = Reflect.get(Roster.prototype, 'admit')

/** Breaks every connection between two sides with no goodbye, and each new one, until the result is called. */
export async function divide(left: Member[], right: Member[]): Promise<() => Promise<void>> {
  const [leftIds, rightIds] = [left, right].map((side) => side.map(({ mesh }) => mesh.id))
  const pairs = left.flatMap((a) => right.map((b) => [a, b]))
  /** A newcomer is on the side of the first member that it meets. */
  const sides = new WeakMap<Roster, boolean>()
  const rosters = new Map<Roster, string>()
  const all = vi.spyOn(Roster.prototype, 'all')
  for (const { mesh } of [...left, ...right]) {
    mesh.peers()
    rosters.set(all.mock.contexts.at(-1), mesh.id)
  }
  all.mockRestore()
  for (const [roster, id] of rosters) sides.set(roster, leftIds.includes(id))

  const isAcross = (roster: Roster, id: string) => (sides.get(roster) ? rightIds : leftIds).includes(id)
  const wall = vi.spyOn(Roster.prototype, 'admit').mockImplementation(async function (session, greeting) {
    if (!sides.has(this)) sides.set(this, leftIds.includes(session.peerId))
    if (!isAcross(this, session.peerId)) return admit.call(this, session, greeting)
    session.drop()
    return false
  })
  for (const roster of rosters.keys()) {
    for (const { peer, session, spares } of roster.all()) {
      if (isAcross(roster, peer.id)) for (const broken of [session, ...spares]) broken.drop()
    }
  }
  await eventually(() => pairs.some(([a, b]) => a.mesh.peer(b.mesh.id) ?? b.mesh.peer(a.mesh.id))).toBe(false)

  return async () => {
    wall.mockRestore()
    await eventually(() => Promise.all(pairs.map(([a, b]) => meet(a, b)))).toBeDefined()
  }
}
