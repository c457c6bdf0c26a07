import { bisect } from '../content/range-set.ts'
import { Count } from './count.ts'
import { isSameTarget, type Move, type Target } from './record.ts'

/** Oldest first. Moves made at the same moment share a sequence number, and their ids decide. */
const byMoveOrder = (a: Move, b: Move): number => a.sequence - b.sequence || (a.id < b.id ? -1 : 1)

/** One tag's moves. A move far beyond all the others does not count, or no later one could outrank it. */
export class TagHistory {
  /** The move that says where the tag points now. */
  head: Move | undefined
  readonly #moves: Move[] = []
  readonly #sequences = new Count()
  #isSorted = true

  add(move: Move): void {
    const last = this.#moves.at(-1)
    this.#isSorted &&= !last || byMoveOrder(last, move) < 0
    this.#moves.push(move)
    const before = this.#sequences.next
    this.#sequences.add(move.sequence)
    const { next } = this.#sequences
    if (move.sequence >= next) return

    const hasBridgedGap = next > Math.max(before, move.sequence + 1)
    const latest = hasBridgedGap ? this.since(next - 1).at(-1)! : move
    if (!this.head || byMoveOrder(this.head, latest) < 0) this.head = latest
  }

  /** Oldest first. Every look-up of the tag asks for the last few, so that costs the same however many there are. */
  since(sequence: number): Move[] {
    const moves = this.#isSorted ? this.#moves : this.#moves.sort(byMoveOrder)
    this.#isSorted = true
    const indexOf = (first: number) => bisect(moves.length, (index) => moves[index]!.sequence >= first)
    return moves.slice(indexOf(sequence), indexOf(this.#sequences.next))
  }

  /**
   * The versions that rollbacks would go through, nearest first.
   * A rollback undoes moves rather than being one, so a second rollback goes further back and not forward again.
   */
  earlierVersions(): Target[] {
    const trail: Move[] = []
    for (const move of this.since(0)) {
      const restored = move.rollback ? trail.findLastIndex((earlier) => isSameTarget(earlier, move)) : -1
      if (restored >= 0) trail.length = restored + 1
      else trail.push(move)
    }
    const current = trail.pop()
    return current ? trail.filter((move) => !isSameTarget(move, current)).reverse() : []
  }
}
