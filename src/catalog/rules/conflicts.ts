import { TimeSlice } from '../../base/time-slice.ts'
import type { Move } from '../record.ts'

/** For one move. A move from a node with an empty home conflicts with the whole history. */
const MAX_LISTED = 100

/** How many moves of each line a move knew of, itself included. A line is a run of moves that each knew the last. */
type Knowledge = number[]

/** For each move of a history, the sequence numbers of those that it did not know of, and that did not know of it. */
export async function conflictsIn(newestFirst: Move[]): Promise<Map<Move, number[]>> {
  const timeSlice = new TimeSlice()
  const lines: Move[][] = []
  const knowledge = new Map<string, Knowledge>()
  const conflicts = new Map<Move, number[]>()
  const note = (move: Move, { sequence }: Move): void => {
    const listed = conflicts.get(move) ?? []
    if (listed.length < MAX_LISTED && !listed.includes(sequence)) conflicts.set(move, [...listed, sequence])
  }

  let lastPlain: Move[] = []
  for (const move of newestFirst.toReversed()) {
    // Of a parent that has yet to arrive, assume that it knew everything.
    const parents = (move.parents ?? lastPlain).map(({ id }) => knowledge.get(id) ?? lines.map(({ length }) => length))
    const known = lines.map((_, line) => Math.max(0, ...parents.map((parent) => parent[line] ?? 0)))
    for (const other of lines.flatMap((moves, line) => moves.slice(known[line]))) {
      note(move, other)
      note(other, move)
    }
    const whole = lines.findIndex(({ length }, line) => known[line] === length)
    const line = whole < 0 ? lines.length : whole
    known[line] = (lines[line] ??= []).push(move)
    knowledge.set(move.id, known)
    if (!move.parents) lastPlain = [move]
    await timeSlice.step()
  }
  return conflicts
}
