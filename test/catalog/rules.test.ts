import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { STRETCH } from '../../src/catalog/count.ts'
import { IdTree } from '../../src/catalog/id-tree.ts'
import { lookUp } from '../../src/catalog/lookup.ts'
import type { CatalogRecord } from '../../src/catalog/record.ts'
import { CatalogState } from '../../src/catalog/state.ts'
import { sha256 } from '../../src/content/hash.ts'
import { parseReference } from '../../src/content/reference.ts'
import { facts, failure, naming, signed } from './support.ts'

const DAY_MS = 86_400_000

const target = (number: number, content: string | number = number) => ({ number, digest: facts(content).digest })
const destruction = (number: number, content?: string) => signed({ type: 'destruction', ...target(number, content) })
const move = (sequence: number, number: number, { rollback = false, at = 0 } = {}) =>
  signed({ type: 'move', ...target(number), tag: 'prod', sequence, rollback }, at)

function stateOf(records: CatalogRecord[]): CatalogState {
  const state = new CatalogState()
  for (const record of records) state.add(record)
  return state
}

const find = (records: CatalogRecord[], ref: string) => lookUp(stateOf(records), parseReference(ref))

describe('merging', () => {
  const small = fc.nat(2)
  const anyRecord = fc
    .tuple(
      fc.constantFrom('name', 'move', 'destruction'),
      small,
      small,
      fc.constantFrom('a', 'b'),
      small,
      fc.boolean(),
      small,
      fc.constantFrom(0, 0, 0, STRETCH, 2 * STRETCH, 3 * STRETCH),
    )
    .map(([type, number, content, tag, sequence, rollback, at, leap]) =>
      signed({ type, number: number + leap, ...facts(content), tag, sequence: sequence + 1 + leap, rollback }, at),
    )

  function everythingIn(state: CatalogState, records: CatalogRecord[]) {
    const refs = [0, 1, 2].flatMap((n) => [`broadcast_${n}`, `broadcast_${n}@${facts(0).digest}`, facts(n).digest])
    return {
      kept: records.map(({ id }) => state.record(id)?.id),
      next: state.nextNumber,
      live: state.list().map((broadcast) => [
        broadcast,
        state
          .headsAt(broadcast)
          .map(({ tag }) => tag)
          .sort(),
      ]),
      alike: state.alike('model.bin', 'file'),
      tags: ['a', 'b'].map((tag) => [
        state.moves(tag).map(({ id }) => id),
        state.head(tag)?.id,
        state.previous(tag)?.number,
      ]),
      meanings: [...refs, 'a', 'b'].map((ref) => lookUp(state, parseReference(ref))),
    }
  }

  test('any order and repetition of records gives one state', () => {
    const twoOrders = fc.array(anyRecord, { maxLength: 16, size: 'max' }).chain((records) => {
      const twice = [...records, ...records]
      return fc.tuple(fc.constant(records), fc.shuffledSubarray(twice, { minLength: twice.length }))
    })
    fc.assert(
      fc.property(twoOrders, ([records, shuffled]) => {
        expect(everythingIn(stateOf(shuffled), records)).toEqual(everythingIn(stateOf(records), records))
      }),
    )
  })

  test('a tombstone replaces the name, keeps its number, and says who and when', () => {
    const name = naming(4)
    const tombstone = signed({ type: 'destruction', ...target(4) }, DAY_MS)
    const state = stateOf([name, tombstone])
    expect(state.record(name.id)).toBeUndefined()
    expect(state.nextNumber).toBe(5)
    expect(find([name, tombstone], 'broadcast_4')).toMatchObject({
      code: 'destroyed',
      message: expect.stringMatching(/^broadcast_4 was destroyed by 12D3\w+ at 1970-01-02T/),
    })
  })

  test('the same number with the same digest is one broadcast', () => {
    const twins = [naming(0), signed({ type: 'name', number: 0, ...facts(0) }, 1)]
    expect(find(twins, 'broadcast_0')).toMatchObject(target(0))
    expect(stateOf(twins).list()).toHaveLength(1)
  })

  test('a name stays ambiguous after one side is destroyed', () => {
    const records = [naming(0, 'left'), naming(0, 'right'), destruction(0, 'left')]
    expect(find(records, 'broadcast_0')).toMatchObject(failure('ambiguous', `${facts('left').digest} (destroyed)`))
    expect(find(records, `broadcast_0@${facts('right').digest.slice(0, 6)}`)).toMatchObject(target(0, 'right'))
    expect(find([...records, destruction(0, 'right')], 'broadcast_0')).toMatchObject(failure('destroyed'))
  })

  test('a name with the wrong digest is unknown, and the right one is given', () => {
    expect(find([naming(0)], `broadcast_0@${facts(1).digest}`)).toMatchObject(failure('unknown', facts(0).digest))
  })

  test('a digest means its newest live name', () => {
    const { digest } = facts('same')
    const records = [naming(0, 'same'), naming(1, 'same')]
    expect(find(records, digest)).toMatchObject({ number: 1 })
    expect(find([...records, destruction(1, 'same')], digest)).toMatchObject({ number: 0 })
    expect(find([...records, destruction(0, 'same'), destruction(1, 'same')], digest)).toMatchObject(
      failure('destroyed'),
    )
  })
})

describe('tags', () => {
  const three = [naming(0), naming(1), naming(2), move(1, 0), move(2, 1), move(3, 2)]
  const previous = (...more: CatalogRecord[]) => stateOf([...three, ...more]).previous('prod')?.number
  const rollback = true

  test('each rollback goes further back', () => {
    expect(previous()).toBe(1)
    expect(previous(move(4, 1, { rollback }))).toBe(0)
    expect(previous(move(4, 1, { rollback }), move(5, 0, { rollback }))).toBeUndefined()
  })

  test('a version that was rolled back is not returned to', () => {
    expect(previous(move(4, 1, { rollback }), move(5, 3))).toBe(1)
  })

  test('two rollbacks at the same moment count as one', () => {
    expect(previous(move(4, 1, { rollback }), move(4, 1, { rollback, at: 1 }))).toBe(0)
  })

  test('a destroyed version is skipped', () => {
    expect(previous(destruction(1))).toBe(0)
  })

  test('a tag whose broadcast is destroyed says so', () => {
    expect(find([...three, destruction(2)], 'prod')).toMatchObject(failure('destroyed', 'tag prod'))
  })
})

test('two id trees lead to exactly the ids that one lacks, and list few others', () => {
  const idOf = (seed: number) => sha256(Buffer.from(String(seed)))
  const seeds = fc.uniqueArray(fc.integer({ min: 5000, max: 5100 }), { maxLength: 8 })
  fc.assert(
    fc.property(fc.nat(2000), seeds, seeds, (shared, onlyMine, onlyTheirs) => {
      const common = Array.from({ length: shared }, (_, seed) => seed)
      const held = new Set([...common, ...onlyMine].map(idOf))
      const [mine, theirs] = [new IdTree(), new IdTree()]
      for (const id of held) mine.add(id)
      for (const seed of [...onlyTheirs, ...common, -1]) theirs.add(idOf(seed))
      theirs.branch('')
      theirs.delete(idOf(-1))

      const listed: string[] = []
      for (let asked = [mine.branch('')]; asked.length > 0;) {
        const { ids, branches } = theirs.differences(asked)
        listed.push(...ids)
        asked = mine.differing(branches)
      }
      const lacking = (ids: string[]) => ids.filter((id) => !held.has(id)).sort()
      expect(lacking(listed)).toEqual(lacking(onlyTheirs.map(idOf)))
      expect(listed.length).toBeLessThanOrEqual(16 * (onlyMine.length + onlyTheirs.length))
    }),
    { numRuns: 30 },
  )
})
