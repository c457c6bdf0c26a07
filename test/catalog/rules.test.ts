import { setTimeout } from 'node:timers/promises'
import fc from 'fast-check'
import { afterAll, describe, expect, test } from 'vitest'
import { STRETCH } from '../../src/catalog/count.ts'
import type { CatalogRecord } from '../../src/catalog/record.ts'
import { Ledger } from '../../src/catalog/rules/ledger.ts'
import { lookUp } from '../../src/catalog/rules/lookup.ts'
import { IdTree } from '../../src/catalog/storage/id-tree.ts'
import { openSublevel } from '../../src/catalog/storage/sublevel.ts'
import { Tables } from '../../src/catalog/storage/tables.ts'
import { sha256 } from '../../src/content/hash.ts'
import { parseReference } from '../../src/content/reference.ts'
import { scratch } from '../support/samples.ts'
import { facts, failure, log, naming, openDatabase, signed } from './support.ts'

const DAY_MS = 86_400_000

const target = (number: number, content: string | number = number) => ({ number, digest: facts(content).digest })
const destruction = (number: number, content?: string) => signed({ type: 'destruction', ...target(number, content) })
const move = (sequence: number, number: number, { rollback = false, at = 0 } = {}) =>
  signed({ type: 'move', ...target(number), tag: 'prod', sequence, rollback }, at)

const home = await scratch()
const db = openDatabase(home.path)
/** Nothing is committed to it, so each user finds it empty. */
const sublevel = await openSublevel(db)
afterAll(() => db.close().then(() => home[Symbol.asyncDispose]()))

function ledgerOf(records: CatalogRecord[]): Ledger {
  const ledger = new Ledger({ sublevel, log })
  for (const record of records) ledger.state.add(record)
  return ledger
}

const stateOf = (records: CatalogRecord[]) => ledgerOf(records).state
const find = (records: CatalogRecord[], ref: string) => lookUp(stateOf(records), parseReference(ref))

describe('merging', () => {
  const small = fc.nat(2)
  const anyRecord = fc
    .tuple(
      fc.constantFrom('name', 'move', 'destruction', 'expiry', 'reprieve'),
      small,
      small,
      fc.constantFrom('a', 'b'),
      small,
      fc.boolean(),
      small,
      fc.constantFrom(0, 0, 0, STRETCH, 2 * STRETCH, 3 * STRETCH),
    )
    .map(([type, number, content, tag, sequence, rollback, at, leap]) =>
      signed(
        {
          type,
          number: number + leap,
          ...facts(content),
          tag,
          sequence: sequence + 1 + leap,
          rollback,
          timed: rollback,
        },
        at,
      ),
    )

  async function everythingIn({ state, archive }: Ledger, records: CatalogRecord[]) {
    const refs = [0, 1, 2].flatMap((n) => [`broadcast_${n}`, `broadcast_${n}@${facts(0).digest}`, facts(n).digest])
    return {
      kept: records.map(({ id }) => archive.get(id)?.id),
      root: archive.tree.branch(''),
      next: state.nextNumber,
      live: state.list().map((broadcast) => [
        broadcast,
        state.tags
          .headsAt(broadcast)
          .map(({ tag }) => tag)
          .sort(),
      ]),
      alike: state.alike('model.bin', 'file'),
      tags: await Promise.all(
        ['a', 'b'].map(async (tag) => [
          [...state.tags.moves(tag)].map(({ id }) => id),
          state.tags.head(tag)?.id,
          (await state.previous(tag))?.number,
        ]),
      ),
      meanings: [...refs, 'a', 'b'].map((ref) => lookUp(state, parseReference(ref))),
    }
  }

  const twoOrders = fc.array(anyRecord, { maxLength: 16, size: 'max' }).chain((records) => {
    const twice = [...records, ...records]
    return fc.tuple(fc.constant(records), fc.shuffledSubarray(twice, { minLength: twice.length }))
  })

  test('any order and repetition of records gives one state', async () => {
    await fc.assert(
      fc.asyncProperty(twoOrders, async ([records, shuffled]) => {
        expect(await everythingIn(ledgerOf(shuffled), records)).toEqual(await everythingIn(ledgerOf(records), records))
      }),
    )
  })

  test('so it does with overlapping writes, and restarts between them', async () => {
    await using other = await scratch()
    await using written = openDatabase(other.path)
    const start = async () => {
      const ledger = new Ledger({ sublevel: await openSublevel(written), log })
      await ledger.load()
      return ledger
    }
    await fc.assert(
      fc.asyncProperty(twoOrders, fc.nat(32), async ([records, shuffled], cut) => {
        await written.clear()
        for (const part of [shuffled.slice(0, cut), shuffled.slice(cut)]) {
          const ledger = await start()
          await Promise.all(part.map((record, index) => setTimeout(index % 3).then(() => ledger.add([record], {}))))
        }
        expect(await everythingIn(await start(), records)).toEqual(await everythingIn(ledgerOf(records), records))
      }),
    )
  })

  test('a tombstone replaces the name, keeps its number, and says who and when', () => {
    const name = naming(4)
    const tombstone = signed({ type: 'destruction', ...target(4) }, DAY_MS)
    const { state, archive } = ledgerOf([name, tombstone])
    expect(archive.get(name.id)).toBeUndefined()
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
  const previous = async (...more: CatalogRecord[]) => (await stateOf([...three, ...more]).previous('prod'))?.number
  const rollback = true

  test('each rollback goes further back', async () => {
    expect(await previous()).toBe(1)
    expect(await previous(move(4, 1, { rollback }))).toBe(0)
    expect(await previous(move(4, 1, { rollback }), move(5, 0, { rollback }))).toBeUndefined()
  })

  test('a version that was rolled back is not returned to', async () => {
    expect(await previous(move(4, 1, { rollback }), move(5, 3))).toBe(1)
  })

  test('two rollbacks at the same moment count as one', async () => {
    expect(await previous(move(4, 1, { rollback }), move(4, 1, { rollback, at: 1 }))).toBe(0)
  })

  test('a destroyed version is skipped', async () => {
    expect(await previous(destruction(1))).toBe(0)
  })

  test('reading back from the newest move finds what playing all moves forward would', async () => {
    const steps = fc.array(fc.tuple(fc.nat(4), fc.boolean()), { maxLength: 40, size: 'max' })
    await fc.assert(
      fc.asyncProperty(steps, fc.subarray([0, 1, 2, 3, 4]), async (moves, destroyed) => {
        const trail: number[] = []
        for (const [number, rollback] of moves) {
          if (rollback && trail.includes(number)) trail.length = trail.lastIndexOf(number) + 1
          else trail.push(number)
        }
        const state = stateOf([
          ...moves.map(([number, rollback], index) => move(index + 1, number, { rollback })),
          ...destroyed.map((number) => destruction(number)),
        ])
        const expected = trail.findLast((number) => number !== trail.at(-1) && !destroyed.includes(number))
        expect((await state.previous('prod'))?.number).toBe(expected)
      }),
    )
  })

  test('a tag whose broadcast is destroyed says so', () => {
    expect(find([...three, destruction(2)], 'prod')).toMatchObject(failure('destroyed', 'tag prod'))
  })
})

test('a fingerprint is as the format says', () => {
  const hash = (...parts: string[]) => sha256(Buffer.from(parts.join(''))).slice(0, 32)
  const ids = ['abc0', 'abcf', 'abd0'].map((start) => start.padEnd(64, '7'))
  const tree = new IdTree(new Tables(sublevel))
  for (const id of ids.toReversed()) tree.add(id)
  expect(tree.branch('').fingerprint).toBe(hash(hash(hash(hash(ids[0], ids[1]), hash(ids[2])))))
})

test.each([
  { ids: 'spread evenly', start: '', sizes: fc.nat(2000), listedEach: 16 },
  { ids: 'on the verge of splitting a leaf', start: 'abc', sizes: fc.integer({ min: 505, max: 515 }), listedEach: 512 },
  { ids: 'crowded as in a huge catalog', start: 'abc', sizes: fc.integer({ min: 600, max: 1000 }), listedEach: 100 },
])(
  'two trees of ids $ids lead to exactly those that one lacks, and list few others',
  ({ start, sizes, listedEach }) => {
    const idOf = (seed: number) => start + sha256(Buffer.from(String(seed))).slice(start.length)
    const seeds = fc.uniqueArray(fc.integer({ min: 5000, max: 5100 }), { maxLength: 8 })
    fc.assert(
      fc.property(sizes, seeds, seeds, (shared, onlyMine, onlyTheirs) => {
        const common = Array.from({ length: shared }, (_, seed) => seed)
        const held = new Set([...common, ...onlyMine].map(idOf))
        const [mine, theirs] = [new IdTree(new Tables(sublevel)), new IdTree(new Tables(sublevel))]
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
        expect(listed.length).toBeLessThanOrEqual(listedEach * (onlyMine.length + onlyTheirs.length))
      }),
      { numRuns: 30 },
    )
  },
)
