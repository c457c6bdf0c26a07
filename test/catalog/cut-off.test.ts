import { cp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { freePort } from '../support/cluster.ts'
import { divide, isFar } from './partitions.ts'
import { eventually, facts, failure, signal, startMembers } from './support.ts'

afterEach(() => vi.restoreAllMocks())

test('two sides never print the same name, and go back to counting when they meet', async () => {
  await using members = await startMembers(5)
  const [a, b, c, d, e] = members.all
  await a.publish('before')
  const heal = await divide([a, b, c], [d, e])
  const published = await Promise.all(members.all.map((member, index) => member.publish(index)))
  expect(new Set(published.map(({ name }) => name)).size).toBe(5)

  await heal()
  for (const member of members.all) await eventually(() => member.names()).toHaveLength(6)
  for (const broadcast of published) expect(await e.resolve(broadcast.name)).toEqual(broadcast)
  expect(await d.publish('after')).toMatchObject({ name: 'broadcast_1' })
})

test('so it is before either side has noticed the cut', async () => {
  await using members = await startMembers(2)
  const [founder, joiner] = members.all
  joiner.freeze()
  expect(isFar(await founder.publish('alone'))).toBe(true)
})

test.for(['stops', 'is cut off', 'freezes'])('a joiner publishes and tags alone when the founder %s', async (how) => {
  await using members = await startMembers(2)
  const [founder, joiner] = members.all
  if (how === 'freezes') founder.freeze()
  else if (how === 'is cut off') await divide([founder], [joiner])
  else await members.stop(founder)
  await eventually(() => joiner.mesh.peers()).toHaveLength(how === 'freezes' ? 1 : 0)

  const published = await joiner.publish('alone')
  await joiner.catalog.moveTag('prod', published, signal)

  expect(isFar(published)).toBe(how !== 'stops')
  expect(joiner.catalog.current('prod')).toEqual(published)
})

test('no name is printed twice when each side has keepers to spare, and for newcomers who never knew the other side', async () => {
  await using members = await startMembers(12)
  const sides = [members.all.slice(0, 6), members.all.slice(6)]
  await divide(sides[0], sides[1])
  const names: string[] = []
  for (const [index, side] of sides.entries()) {
    const newcomer = await members.add({ bootstrap: side[0].mesh.addresses, temporary: true })
    for (const member of [newcomer, ...side]) names.push((await member.publish(`${index} ${names.length}`)).name)
  }
  expect(new Set(names).size).toBe(14)
})

test('a node that restarts while it is cut off still misses the others', async () => {
  await using members = await startMembers(3)
  const [founder, b, c] = members.all
  await members.stop(founder)
  await eventually(() => [b, c].map(({ mesh }) => mesh.peers().length)).toEqual([1, 1])
  const ofOthers = await b.publish('theirs')
  for (const member of [b, c]) await members.stop(member)

  await members.resume(founder, { bootstrap: [] })
  expect(ofOthers.name).toBe('broadcast_0')
  expect(isFar(await founder.publish('its own'))).toBe(true)
})

test('so does one whose home only remembers whom to dial', async () => {
  await using members = await startMembers(2)
  const [founder, joiner] = members.all
  for (const member of [founder, joiner]) await members.stop(member)
  await rm(join(founder.mesh.home, 'members.json'), { force: true })
  await members.resume(founder, { bootstrap: [] })
  expect(isFar(await founder.publish('alone'))).toBe(true)
})

test('a cluster whose members stop one by one goes on counting', async () => {
  await using members = await startMembers(3)
  const [founder, ...others] = members.all
  for (const [number, other] of others.entries()) {
    await members.stop(other)
    await eventually(() => founder.mesh.peer(other.mesh.id)).toBeUndefined()
    expect(await founder.publish(number)).toMatchObject({ number })
  }
})

test('so does one in which a member retires while another is down', async () => {
  await using members = await startMembers(3)
  const [founder, away, retired] = members.all
  for (const member of [away, retired]) {
    await members.stop(member)
    await eventually(() => founder.mesh.peer(member.mesh.id)).toBeUndefined()
  }
  await members.resume(away)
  await eventually(() => away.mesh.absent()).toMatchObject([{ id: retired.mesh.id, gone: true }])
  expect(await away.publish('next')).toMatchObject({ name: 'broadcast_0' })
})

test('far numbers are listed where they were published, whatever the clock says', async () => {
  await using members = await startMembers(2)
  const [founder, joiner] = members.all
  const published = [await founder.publish('same')]
  const heal = await divide([founder], [joiner])
  const now = Date.now()
  for (let step = 0; step < 6; step++) {
    vi.spyOn(Date, 'now').mockReturnValue(now - step * 1000)
    published.push(await founder.publish('same'))
  }
  vi.restoreAllMocks()
  expect(await founder.resolve(facts('same').digest)).toEqual(published.at(-1))
  await heal()
  published.push(await joiner.publish('same'))

  expect(published.map(isFar)).toEqual([false, ...Array(6).fill(true), false])
  await eventually(() => joiner.catalog.list()).toEqual(published)
  expect(joiner.catalog.named(facts('same').digest)).toEqual(published.toReversed())
  expect(joiner.catalog.namesLike('model.bin', 'file')).toEqual(published.toReversed())
})

test('a copy of a running founder is not ready, and writes nothing', async () => {
  await using members = await startMembers(2)
  const [founder] = members.all
  const known = await founder.publish('known')
  await members.stop(founder)
  const home = join(members.meshes.dir, 'copy')
  await cp(founder.mesh.home, home, { recursive: true })
  await members.resume(founder, { bootstrap: [] })
  await members.meshes.connected()

  const copy = await members.add({ home, bootstrap: [] })
  const refusal = failure('unreachable', 'duplicate identity')
  await expect(copy.publish('more')).rejects.toMatchObject(refusal)
  await expect(copy.catalog.moveTag('prod', known, signal)).rejects.toMatchObject(refusal)
  await expect(copy.catalog.destroy(known, { signal })).rejects.toMatchObject(refusal)
  expect([copy, founder].map(({ catalog }) => catalog.ready)).toEqual([false, true])
  expect(await founder.publish('more')).toMatchObject({ name: 'broadcast_1' })
})

test('a founder that comes back with an empty home is found, and takes the place of its old self', async () => {
  await using members = await startMembers(0)
  const listen = [`/ip4/127.0.0.1/tcp/${await freePort()}`]
  const founder = await members.add({ listen })
  const joiner = await members.add()
  await founder.publish('first')
  await divide([founder], [joiner])
  await members.stop(founder)
  vi.restoreAllMocks()

  const wiped = await members.add({ listen, bootstrap: [] })
  await eventually(() => wiped.names()).toEqual(['broadcast_0'])
  expect(await wiped.publish('second')).toMatchObject({ name: 'broadcast_1' })
})

test.each([
  ['put back from an older copy', true],
  ['lost', false],
])('a lone node whose database is %s prints no name again', async (_, restored) => {
  await using members = await startMembers(1)
  const [node] = members.all
  const [db, backup] = [join(node.mesh.home, 'db'), join(members.meshes.dir, 'backup')]
  await node.publish('first')
  await cp(db, backup, { recursive: true })
  await node.catalog.destroy(await node.publish('second'), { signal })
  await members.stop(node)
  await rm(db, { recursive: true })
  if (restored) await cp(backup, db, { recursive: true })

  await members.resume(node)
  expect(await node.publish('third')).toMatchObject({ name: 'broadcast_2' })
})

test('a lone node that is told its whole home is old counts on from far ahead, after a restart too', async () => {
  await using members = await startMembers(1)
  const [node] = members.all
  node.catalog.distrustCount()
  await members.stop(node)
  await members.resume(node)
  const { number } = await node.publish('first')
  expect(number).toBeGreaterThan(100_000)
  expect(await node.publish('second')).toMatchObject({ number: number + 1 })
})
