import fc from 'fast-check'
import { afterAll, expect, test } from 'vitest'
import type { Move } from '../../src/catalog/record.ts'
import { conflictsIn } from '../../src/catalog/rules/conflicts.ts'
import { Ledger } from '../../src/catalog/rules/ledger.ts'
import { openSublevel } from '../../src/catalog/storage/sublevel.ts'
import { scratch } from '../support/samples.ts'
import { facts, log, openDatabase, signed } from './support.ts'

const home = await scratch()
const db = openDatabase(home.path)
/** Nothing is committed to it, so each user finds it empty. */
const sublevel = await openSublevel(db)
afterAll(() => db.close().then(() => home[Symbol.asyncDispose]()))

function tagsOf(moves: Iterable<Move>) {
  const { state } = new Ledger({ sublevel, log })
  for (const move of moves) state.add(move)
  return state.tags
}

const moveTo = (number: number, at: number, order: Pick<Move, 'sequence' | 'parents'>) =>
  signed({ type: 'move', number, digest: facts(number).digest, tag: 'prod', rollback: false, ...order }, at) as Move
const idsOf = (moves: Iterable<Move>) => [...moves].map(({ id }) => id)
const storedOrder = (a: Move, b: Move) => b.sequence - a.sequence || (a.id < b.id ? 1 : -1)

/** A stored history of plain moves, some of which shared a sequence number. */
const stored = fc
  .array(fc.tuple(fc.nat(9), fc.nat(9), fc.boolean()), { maxLength: 4 })
  .map((steps) =>
    steps.flatMap(([at, twinAt, hasTwin], index) => [
      moveTo(100 + index, at, { sequence: index + 1 }),
      ...(hasTwin ? [moveTo(200 + index, twinAt, { sequence: index + 1 })] : []),
    ]),
  )

/** Three nodes with any clocks, the last with an empty home, move the tag and now and then hear from each other. */
const story = fc
  .tuple(stored, fc.array(fc.tuple(fc.nat(2), fc.option(fc.nat(2), { freq: 2 }), fc.nat(9)), { minLength: 1 }))
  .map(([plain, steps]) => {
    const knew = new Map(
      plain.map((move) => [move, new Set(plain.filter((old) => old !== move && storedOrder(move, old) < 0))]),
    )
    const nodes = [new Set(plain), new Set(plain), new Set<Move>()]
    for (const [number, [node, source, at]] of steps.entries()) {
      if (source !== null) for (const move of nodes[source]) nodes[node].add(move)
      const move = moveTo(number, at, tagsOf(nodes[node]).next('prod'))
      knew.set(move, new Set(nodes[node]))
      nodes[node].add(move)
    }
    return knew
  })
  .chain((knew) => fc.tuple(fc.constant(knew), fc.shuffledSubarray([...knew.keys()], { minLength: knew.size })))

test('a move beats all that it knew of, and otherwise the clock decides, in any order of arrival', () => {
  fc.assert(
    fc.property(story, ([knew, arrived]) => {
      const expected: Move[] = []
      for (const left = new Set(arrived); left.size > 0; left.delete(expected.at(-1))) {
        const unbeaten = [...left].filter((move) => ![...left].some((other) => knew.get(other).has(move)))
        expected.push(unbeaten.sort((a, b) => b.at - a.at || (a.id < b.id ? 1 : -1))[0])
      }
      const tags = tagsOf(arrived)
      expect(idsOf(tags.moves('prod'))).toEqual(idsOf(expected))
      expect(tags.head('prod').id).toBe(expected[0].id)
      expect(idsOf(tags.headsAt(expected[0]))).toEqual([expected[0].id])
    }),
  )
})

test('while moves are still on their way, the head is never one that another here knew of', () => {
  fc.assert(
    fc.property(story, ([knew, arrived]) => {
      const { state } = new Ledger({ sublevel, log })
      for (const [index, move] of arrived.entries()) {
        state.add(move)
        const here = arrived.slice(0, index + 1)
        const head = here.find(({ id }) => id === state.tags.head('prod').id)
        expect(idsOf(here.filter((other) => knew.get(other).has(head)))).toEqual([])
        expect(idsOf(state.tags.moves('prod')).sort()).toEqual(idsOf(here).sort())

        const next = moveTo(999, 0, state.tags.next('prod'))
        expect(tagsOf([...here, next]).head('prod').id).toBe(next.id)
      }
    }),
  )
})

test('the conflicts are exactly the moves that did not know of each other', async () => {
  await fc.assert(
    fc.asyncProperty(story, async ([knew, arrived]) => {
      const found = await conflictsIn([...tagsOf(arrived).moves('prod')])
      const byId = new Map([...found].map(([{ id }, sequences]) => [id, new Set(sequences)]))
      for (const move of arrived) {
        const rivals = arrived.filter(
          (other) => other !== move && !knew.get(move).has(other) && !knew.get(other).has(move),
        )
        expect(byId.get(move.id) ?? new Set()).toEqual(new Set(rivals.map(({ sequence }) => sequence)))
      }
    }),
  )
})

test('a stored history keeps its order, whatever its clocks said, and has no conflicts', async () => {
  await fc.assert(
    fc.asyncProperty(stored, async (plain) => {
      const moves = [...tagsOf(plain).moves('prod')]
      expect(idsOf(moves)).toEqual(idsOf(plain.toSorted(storedOrder)))
      expect((await conflictsIn(moves)).size).toBe(0)
    }),
  )
})
