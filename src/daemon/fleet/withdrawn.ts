import { refOf } from '../../content/reference.ts'

export interface Move {
  name: string
  digest: string
  rollback: boolean
}

/**
 * Whether a tag has gone back on a version, and not merely on to newer ones: by a rollback, or by a move to what it
 * pointed at earlier. The moves are newest first.
 */
export function isWithdrawn(ref: string, moves: Move[]): boolean {
  const place = moves.findIndex((move) => refOf(move) === ref)
  if (place < 0) return true
  const earlier = new Set(moves.slice(place + 1).map(({ digest }) => digest))
  return moves.slice(0, place).some(({ rollback, digest }) => rollback || earlier.has(digest))
}
