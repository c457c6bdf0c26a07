import { isSameTarget, type Move, type Target } from './record.ts'

/** Oldest first. Moves made at the same moment share a sequence number, and their ids decide. */
export const byMoveOrder = (a: Move, b: Move): number => a.sequence - b.sequence || (a.id < b.id ? -1 : 1)

/**
 * The versions that rollbacks would go through, nearest first, given a tag's moves from the oldest.
 * A rollback undoes moves rather than being one, so a second rollback goes further back and not forward again.
 */
export function earlierVersions(moves: readonly Move[]): Target[] {
  const trail: Move[] = []
  for (const move of moves) {
    const restored = move.rollback ? trail.findLastIndex((earlier) => isSameTarget(earlier, move)) : -1
    if (restored >= 0) trail.length = restored + 1
    else trail.push(move)
  }
  const current = trail.pop()
  return current ? trail.filter((move) => !isSameTarget(move, current)).reverse() : []
}
