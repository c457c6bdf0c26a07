import { afterEach, expect, test, vi } from 'vitest'
import { keysUnder } from '../../src/base/database.ts'
import { RecordBody } from '../../src/catalog/record.generated.ts'
import { Ledger } from '../../src/catalog/rules/ledger.ts'
import { Archive } from '../../src/catalog/storage/archive.ts'
import { openSublevel } from '../../src/catalog/storage/sublevel.ts'
import { fromHex, sha256 } from '../../src/content/hash.ts'
import { MAX_LIVE_BROADCASTS } from '../../src/content/limits.ts'
import { scratch } from '../support/samples.ts'
import { eventually, facts, failure, log, naming, openDatabase, seed, signal, signed, startMembers } from './support.ts'

const DAY_MS = 86_400_000

afterEach(() => vi.restoreAllMocks())

test('a tag moves, keeps its history and rolls back step by step', async () => {
  await using members = await startMembers(3)
  const [a, b, c] = members.all
  const versions = [await a.publish(0), await a.publish(1), await a.publish(2), await a.publish(3)]
  for (const version of [...versions, versions[3]])
    await b.catalog.moveTag('prod', await b.resolve(version.name), signal)
  await a.catalog.destroy(versions[1], { signal })

  expect(await c.catalog.rollback('prod', signal)).toEqual(versions[2])
  expect(await a.catalog.rollback('prod', signal)).toEqual(versions[0])
  await expect(b.catalog.rollback('prod', signal)).rejects.toMatchObject(failure('refused', 'no earlier version'))
  await expect(b.catalog.rollback('other', signal)).rejects.toMatchObject(failure('unknown'))
  await expect(a.catalog.moveTag('prod', versions[1], signal)).rejects.toMatchObject(failure('destroyed'))
  await expect(a.catalog.moveTag('broadcast_7', versions[0], signal)).rejects.toMatchObject(failure('usage'))

  const history = await b.catalog.history('prod')
  expect(history.map(({ name }) => name.at(-1)).join('')).toBe('023210')
  expect(history[0]).toMatchObject({ sequence: 6, movedBy: a.mesh.id })
  expect(b.catalog.tagsOf(versions[0])).toEqual(['prod'])
})

test('moves made at the same moment settle the same way everywhere', async () => {
  await using members = await startMembers(4)
  await Promise.all(
    members.all.map(async (node, index) => node.catalog.moveTag('prod', await node.publish(index), signal)),
  )

  const found = await Promise.all(members.all.map((member) => member.resolve('prod')))
  expect(new Set(found.map(({ name }) => name)).size).toBe(1)
  const histories = () => Promise.all(members.all.map(({ catalog }) => catalog.history('prod')))
  await eventually(async () => (await histories()).map(({ length }) => length)).toEqual([4, 4, 4, 4])
  const [first, ...others] = await histories()
  for (const history of others) expect(history).toEqual(first)
})

test('the later move wins though its clock is a day behind', async () => {
  await using members = await startMembers(2)
  const [ahead, behind] = members.all
  const now = Date.now()
  const clock = vi.spyOn(Date, 'now').mockReturnValue(now + DAY_MS)
  await ahead.catalog.moveTag('prod', await ahead.publish('old'), signal)
  clock.mockReturnValue(now - DAY_MS)
  const latest = await behind.publish('new')
  await behind.catalog.moveTag('prod', latest, signal)

  expect(latest.name).toBe('broadcast_1')
  expect(await ahead.resolve('prod')).toEqual(latest)
  expect(ahead.catalog.namesLike('model.bin', 'file').map(({ number }) => number)).toEqual([1, 0])
})

test('destroying needs force while a tag points there, spares a twin, and never frees the number', async () => {
  await using members = await startMembers(2)
  const [a, b] = members.all
  const [twin, doomed] = [await a.publish('same'), await a.publish('same')]
  await a.catalog.moveTag('prod', doomed, signal)
  await expect(b.catalog.destroy(doomed, { signal })).rejects.toMatchObject(failure('refused', 'prod'))

  await b.catalog.destroy(doomed, { force: true, signal })
  await expect(a.resolve(doomed.name, 60_000)).rejects.toMatchObject(failure('destroyed', b.mesh.id))
  expect(a.catalog.current('prod')).toBeUndefined()
  expect(a.catalog.named(twin.digest)).toEqual([twin])
  expect(a.catalog.namesLike('model.bin', 'file')).toEqual([twin])

  for (const member of [b, a]) await members.stop(member)
  await members.resume(a)
  expect(await a.publish('later')).toMatchObject({ name: 'broadcast_2' })
})

test('a record that was damaged on disk comes back from a peer', async () => {
  await using members = await startMembers(0)
  const [whole, damaged] = [`${members.meshes.dir}/whole`, `${members.meshes.dir}/damaged`]
  await seed(whole, [naming(0)])
  await seed(damaged, [{ id: naming(0).id, bytes: naming(0, 'other bytes').bytes }])
  await members.add({ home: whole })
  const member = await members.add({ home: damaged })
  await eventually(() => member.catalog.list()).toMatchObject([facts(0)])
})

test('so do a name and a tombstone that were damaged after they were indexed', async () => {
  await using members = await startMembers(2)
  const [whole, damaged] = members.all
  const [kept, doomed] = [await whole.publish(0), await whole.publish(1)]
  await whole.catalog.destroy(doomed, { signal })
  await members.stop(damaged)
  {
    await using db = openDatabase(damaged.mesh.home)
    const sublevel = await openSublevel(db)
    for await (const key of sublevel.keys(keysUnder('record'))) await sublevel.put(key, naming(9).bytes)
  }
  await members.resume(damaged)
  await eventually(() => damaged.catalog.list()).toEqual([kept])
  await expect(damaged.resolve(doomed.name)).rejects.toMatchObject(failure('destroyed'))
})

test('a catalog in a newer format is refused and left as it is', async () => {
  await using home = await scratch()
  await using db = openDatabase(home.path)
  await (await openSublevel(db)).put('format', Uint8Array.of(4))
  const before = await db.iterator().all()
  await expect(openSublevel(db)).rejects.toMatchObject(failure('refused', 'upgrade'))
  expect(await db.iterator().all()).toEqual(before)
})

test('a full cluster refuses to publish until something is destroyed', async () => {
  await using members = await startMembers(0)
  const home = `${members.meshes.dir}/full`
  // One signature for all: a node does not check those on its own disk again.
  const head = naming(0).bytes.subarray(0, 96)
  const records = Array.from({ length: MAX_LIVE_BROADCASTS }, (_, number) => {
    const given = facts(number)
    const body = RecordBody.encode({ ...given, version: 1, type: 'name', number, digest: fromHex(given.digest) })
    const bytes = Buffer.concat([head, body])
    return { id: sha256(bytes), bytes }
  })
  await seed(home, records)
  const member = await members.add({ home })

  await expect(member.publish('one too many')).rejects.toMatchObject(failure('refused', '100,000'))
  await member.catalog.destroy(await member.resolve('broadcast_5'), { signal })
  expect(await member.publish('fits')).toMatchObject({ number: MAX_LIVE_BROADCASTS })
})

test('a start reads the live names and none of the history, which still counts', async () => {
  await using members = await startMembers(0)
  const home = `${members.meshes.dir}/old`
  const history = Array.from({ length: 1000 }, (_, number) => [
    signed({ type: 'move', number, ...facts(number), tag: 'prod', sequence: number + 1, rollback: false }),
    number === 0 || number === 999 ? naming(number) : signed({ type: 'destruction', number, ...facts(number) }),
  ])
  await seed(home, history.flat())
  const member = await members.add({ home })
  await members.stop(member)

  const read = vi.spyOn(Archive.prototype, 'get')
  await members.resume(member)
  expect(read).toHaveBeenCalledTimes(2)
  await expect(member.resolve('broadcast_500')).rejects.toMatchObject(failure('destroyed'))
  await expect(member.resolve(facts(500).digest)).rejects.toMatchObject(failure('destroyed'))
  expect(await member.catalog.history('prod')).toHaveLength(1000)
  expect(await member.catalog.rollback('prod', signal)).toMatchObject({ number: 0 })
  expect(await member.publish('next')).toMatchObject({ number: 1000 })
})

test('a destruction that was only written ahead takes effect at the next start', async () => {
  await using home = await scratch()
  await using db = openDatabase(home.path)
  const sublevel = await openSublevel(db)
  const [crashed, restarted] = [new Ledger({ sublevel, log }), new Ledger({ sublevel, log })]
  await crashed.load()
  await crashed.add([naming(0)], {})
  await crashed.writeAhead(signed({ type: 'destruction', number: 0, ...facts(0) }))
  await restarted.load()
  expect(restarted.state.withNumber(0)).toMatchObject([{ type: 'destruction' }])
  expect(await sublevel.keys(keysUnder('ahead')).all()).toEqual([])
})

test('records that could not be written count meanwhile, and go to disk with the next', async () => {
  await using home = await scratch()
  await using db = openDatabase(home.path)
  const sublevel = await openSublevel(db)
  const [ledger, restarted] = [new Ledger({ sublevel, log }), new Ledger({ sublevel, log })]
  await ledger.load()
  vi.spyOn(db, 'batch').mockRejectedValueOnce(new Error('full'))
  await expect(ledger.add([signed({ type: 'destruction', number: 0, ...facts(0) })], {})).rejects.toThrow('full')
  await ledger.add([naming(0), naming(1)], {})
  await restarted.load()
  for (const { state } of [ledger, restarted]) {
    expect([0, 1].flatMap((number) => state.withNumber(number))).toMatchObject([
      { type: 'destruction' },
      { type: 'name' },
    ])
  }
})
