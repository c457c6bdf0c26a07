import { expect, test, vi } from 'vitest'
import { TELL } from '../../src/catalog/protocol/methods.ts'
import { refOf } from '../../src/content/reference.ts'
import { eventually, failure, type Member, meet, naming, seed, signal, startMembers } from './support.ts'

const served = (members: Member[], method: RegExp) =>
  members.flatMap((member) => member.served).filter((request) => method.test(request.method))

test('in a full mesh a new record costs one message for each node', async () => {
  await using members = await startMembers(8)
  for (const member of members.all) member.losing = /compare/
  await members.all[3].publish('news')
  await eventually(() => served(members.all, /tell/).length).toBeGreaterThanOrEqual(7)
  for (const member of members.all) expect(await member.resolve('broadcast_0')).toBeDefined()
  // A round trip from every node, behind which any relayed news would have arrived.
  await Promise.allSettled(members.all.map((member) => member.resolve('broadcast_9')))
  expect(served(members.all, /tell|fetch/)).toHaveLength(7)
})

test('a record that reaches one node is relayed to those that its sender did not tell', async () => {
  await using members = await startMembers(4)
  for (const member of members.all) member.losing = /compare/
  const visitor = await members.meshes.add({ temporary: true })
  await visitor.request(members.all[0].mesh.id, TELL.name, TELL.request.encode({ records: [naming(0).bytes] }), signal)
  for (const member of members.all) await eventually(() => member.names()).toEqual(['broadcast_0'])
})

test('news that was lost is made up for unasked', async () => {
  await using members = await startMembers(3)
  const [publisher, , deaf] = members.all
  deaf.losing = /tell/
  await publisher.publish('missed')
  await eventually(() => deaf.names()).toEqual(['broadcast_0'])
})

test('a node that missed the news gets a name, a digest and a tag from the keepers', async () => {
  await using members = await startMembers(3)
  const [publisher, , deaf] = members.all
  for (const member of members.all) member.losing = member === deaf ? /tell/ : /compare/

  const first = await publisher.publish('first')
  expect(await deaf.resolve(first.name)).toEqual(first)
  const second = await publisher.publish('second')
  expect(await deaf.resolve(second.digest)).toEqual(second)
  await publisher.catalog.moveTag('prod', first, signal)
  expect(await deaf.resolve('prod')).toEqual(first)
  const third = await publisher.publish('third')
  await publisher.catalog.moveTag('prod', third, signal)
  expect(await deaf.resolve('prod')).toEqual(third)
  await publisher.catalog.destroy(third, { force: true, signal })
  await expect(deaf.resolve('prod')).rejects.toMatchObject(failure('destroyed'))
})

test('an unknown name fails, or is waited for until it appears, time runs out or the node stops', async () => {
  await using members = await startMembers(2)
  const [publisher, reader] = members.all
  await expect(reader.resolve('broadcast_0')).rejects.toMatchObject(failure('unknown', 'broadcast_0'))
  await expect(reader.resolve('prod', 50)).rejects.toMatchObject(failure('unknown', 'prod'))
  await expect(reader.resolve('broadcast-0')).rejects.toMatchObject(failure('usage'))

  const waits = Promise.all([reader.resolve('broadcast_0', 60_000), reader.resolve('prod', 60_000)])
  const endless = reader.resolve('broadcast_1', 2 ** 40).catch((error: unknown) => error)
  const published = await publisher.publish('at last')
  await publisher.catalog.moveTag('prod', published, signal)
  expect(await waits).toEqual([published, published])
  await reader.catalog.stop()
  expect(await endless).toMatchObject(failure('closed'))
})

test('a name given out on both sides of a partition is ambiguous, and both stay reachable', async () => {
  await using members = await startMembers(2)
  const [left] = members.all
  const right = await members.add({ bootstrap: [] })
  await members.add({ bootstrap: right.mesh.addresses })
  const sides = [await left.publish('left'), await right.publish('right')]
  await meet(left, right)

  for (const member of members.all) {
    await eventually(() => member.names()).toEqual(['broadcast_0', 'broadcast_0'])
    for (const side of sides) {
      await expect(member.resolve('broadcast_0')).rejects.toMatchObject(failure('ambiguous', refOf(side)))
      expect(await member.resolve(refOf(side))).toEqual(side)
      expect(await member.resolve(side.digest)).toEqual(side)
    }
  }
  expect(await right.publish('healed')).toMatchObject({ name: 'broadcast_1' })
})

test('a node that was down learns what it missed, and sees only the last move of a tag', async () => {
  await using members = await startMembers(2)
  const [up, down] = members.all
  const doomed = await up.publish('doomed')
  await members.stop(down)
  await up.catalog.destroy(doomed, { signal })
  for (let version = 1; version <= 20; version++) await up.catalog.moveTag('prod', await up.publish(version), signal)

  const [destroyed, tagged] = [vi.fn(), vi.fn()]
  await members.meshes.add({
    home: down.mesh.home,
    async prepare(mesh) {
      await down.open(mesh)
      down.catalog.on('destroyed', destroyed).on('tagged', () => tagged(down.catalog.current('prod')?.name))
    },
  })
  await eventually(() => down.catalog.ready).toBe(true)
  expect(down.catalog.list()).toEqual(up.catalog.list())
  expect(destroyed.mock.calls).toMatchObject([[{ name: doomed.name }, failure('destroyed', up.mesh.id)]])
  expect(tagged.mock.calls).toEqual([['broadcast_20']])
})

test('a new node fetches the catalog once, and a returning one only the difference', async () => {
  await using members = await startMembers(0)
  const records = Array.from({ length: 3000 }, (_, number) => naming(number))
  const catalogBytes = records.reduce((sum, { bytes }) => sum + bytes.length, 0)
  for (const name of ['a', 'b']) {
    const home = `${members.meshes.dir}/${name}`
    await seed(home, records)
    await members.add({ home })
  }
  const late = await members.add()
  const takeTraffic = () =>
    members.all.flatMap((member) => member.served.splice(0)).reduce((sum, { bytes }) => sum + bytes, 0)
  await eventually(() => late.catalog.ready).toBe(true)
  expect(late.names()).toHaveLength(3000)
  expect(takeTraffic()).toBeLessThan(2 * catalogBytes)

  await members.stop(late)
  await members.all[0].publish('one more')
  takeTraffic()
  await members.resume(late)
  await eventually(() => late.names().length).toBe(3001)
  expect(takeTraffic()).toBeLessThan(catalogBytes / 50)
})
