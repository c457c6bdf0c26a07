import { expect, test } from 'vitest'
import { CLAIM, TELL } from '../../src/catalog/protocol/methods.ts'
import { MAX_NUMBER } from '../../src/catalog/record.ts'
import { isFar } from './partitions.ts'
import { eventually, facts, failure, Member, naming, signal, signed, startMembers } from './support.ts'

test('publishes in turn get consecutive numbers from 0, and each name works everywhere at once', async () => {
  await using members = await startMembers(7)
  for (const member of members.all) member.losing = /compare/
  for (const [number, member] of [...members.all, ...members.all].entries()) {
    const published = await member.publish(number)
    expect(published).toMatchObject({ name: `broadcast_${number}`, publisher: member.mesh.id })
    for (const found of await Promise.all(members.all.map((other) => other.resolve(published.name)))) {
      expect(found).toEqual(published)
    }
  }
})

test('eight nodes that publish at the same moment, many times, all get different names', async () => {
  await using members = await startMembers(8)
  const names = new Set<string>()
  for (let round = 0; round < 15; round++) {
    const published = await Promise.all(members.all.map((member, index) => member.publish(`${round}/${index}`)))
    for (const [index, { name }] of published.entries()) {
      names.add(name)
      expect(await members.all[round % 8].resolve(name)).toMatchObject(facts(`${round}/${index}`))
    }
  }
  expect(names.size).toBe(8 * 15)
  for (const member of members.all) await eventually(() => new Set(member.names())).toEqual(names)
})

test("one node's simultaneous publishes leave no gaps", async () => {
  await using members = await startMembers(3)
  const published = await Promise.all(Array.from({ length: 40 }, () => members.all[1].publish('same')))
  expect(published.map(({ number }) => number).sort((a, b) => a - b)).toEqual([...published.keys()])
})

test('publishers who see different keepers need share only one', async () => {
  await using members = await startMembers(5)
  const [a, b, shared, c, d] = members.all
  a.mesh.closest = async () => [a, b, shared].map(({ mesh }) => mesh.id)
  d.mesh.closest = async () => [d, c, shared].map(({ mesh }) => mesh.id)
  for (let round = 0; round < 10; round++) {
    const [left, right] = await Promise.all([a.publish(`a${round}`), d.publish(`d${round}`)])
    expect(left.number).not.toBe(right.number)
  }
})

test('a keeper remembers its grant across a restart', async () => {
  await using members = await startMembers(1)
  const [keeper] = members.all
  const claim = CLAIM.request.encode({ number: 0, token: 'of a publisher that then crashed' })
  await keeper.mesh.request(keeper.mesh.id, CLAIM.name, claim, signal)

  await members.stop(keeper)
  await members.resume(keeper)
  expect(await keeper.publish('next')).toMatchObject({ name: 'broadcast_1' })
})

test('a record is on the disks of a majority when publish returns', async () => {
  await using members = await startMembers(3)
  const [publisher, ...others] = members.all
  for (const other of others) other.losing = /compare/
  publisher.losing = /./
  await publisher.publish('kept')
  await Promise.all(members.all.map((member) => members.stop(member)))

  for (const other of others) await members.resume(other, { bootstrap: [] })
  expect(others.flatMap((other) => other.names())).toContain('broadcast_0')
})

test('frozen keepers are passed over, even most of them, and catch up when they thaw', async () => {
  await using members = await startMembers(6)
  const [a, b, ...frozen] = members.all.toReversed()
  for (const member of frozen) member.freeze()
  const published = await Promise.all([a.publish('a'), b.publish('b')])
  expect(published[0].name).not.toBe(published[1].name)
  await expect(a.resolve('broadcast_99')).rejects.toMatchObject(failure('unknown'))

  for (const member of frozen) member.thaw()
  for (const member of frozen) await eventually(() => member.names()).toEqual(a.names())
})

test('a founder goes on when its only peer freezes', async () => {
  await using members = await startMembers(2)
  const [founder, joiner] = members.all
  joiner.freeze()
  const published = await founder.publish('alone')
  expect(await founder.resolve(published.name)).toEqual(published)
})

test('a node that is cut off destroys nothing and calls no name unknown, but keeps what it knows', async () => {
  await using members = await startMembers(2)
  const [founder, joiner] = members.all
  const known = await founder.publish('known')
  await founder.catalog.moveTag('prod', known, signal)
  await members.stop(founder)
  await eventually(() => joiner.mesh.peers()).toEqual([])

  await expect(joiner.resolve('broadcast_1')).rejects.toMatchObject(failure('unreachable'))
  await expect(joiner.catalog.destroy(known, { force: true, signal })).rejects.toMatchObject(failure('unreachable'))
  for (const ref of [known.name, known.digest, 'prod']) expect(await joiner.resolve(ref)).toEqual(known)

  await members.resume(founder)
  await eventually(() => joiner.mesh.peers()).toHaveLength(1)
  expect(await joiner.publish('more')).toMatchObject({ name: 'broadcast_1' })
})

test('a node that has not joined says what it waits for', async () => {
  await using members = await startMembers(0)
  const lonely = await members.add({ bootstrap: ['/ip4/127.0.0.1/tcp/1'] })
  expect(lonely.catalog.ready).toBe(false)
  await expect(lonely.publish('early')).rejects.toMatchObject(failure('unreachable', '/ip4/127.0.0.1/tcp/1'))
  await expect(lonely.resolve('broadcast_0')).rejects.toMatchObject(failure('unreachable', '/ip4/127.0.0.1/tcp/1'))
})

test('a publish that comes before its node has joined waits for that', async () => {
  await using members = await startMembers(1)
  await members.all[0].publish('first')
  const hasty = new Member()
  members.all.push(hasty)
  let published: unknown
  await members.meshes.add({
    prepare: (mesh) => hasty.open(mesh).then(() => void (published = hasty.publish('second'))),
  })
  expect(await published).toMatchObject({ name: 'broadcast_1' })
})

test('a temporary node publishes, and is never a keeper', async () => {
  await using members = await startMembers(2)
  const visitor = await members.add({ temporary: true })
  const { name } = await visitor.publish('from a build machine')
  await members.all[0].publish('from a member')
  expect(visitor.served.filter(({ method }) => method === CLAIM.name)).toEqual([])

  await members.stop(visitor)
  expect(await members.all[1].resolve(name)).toMatchObject({ publisher: visitor.mesh.id })
})

test('records with the last number and the last sequence number stop neither publishing nor tagging', async () => {
  await using members = await startMembers(2)
  const [honest, faulty] = members.all
  const first = await honest.publish('first')
  await honest.catalog.moveTag('prod', first, signal)
  const last = naming(MAX_NUMBER)
  const stuck = signed({ type: 'move', ...first, tag: 'prod', sequence: MAX_NUMBER, rollback: false })
  await faulty.mesh.request(
    honest.mesh.id,
    TELL.name,
    TELL.request.encode({ records: [last.bytes, stuck.bytes] }),
    signal,
  )

  const second = await honest.publish('second')
  expect(second.name).toBe('broadcast_1')
  await honest.catalog.moveTag('prod', second, signal)
  for (const member of members.all) expect(await member.resolve('prod')).toEqual(second)
  expect(await honest.catalog.rollback('prod', signal)).toEqual(first)
})

test('a keeper that advises the last number is not followed', async () => {
  await using members = await startMembers(2)
  const [honest, faulty] = members.all
  faulty.mesh.onRequest(CLAIM.name, (body) =>
    CLAIM.response.encode({ granted: CLAIM.request.decode(body).number > 0, next: MAX_NUMBER }),
  )
  expect(await honest.publish('first')).toMatchObject({ name: 'broadcast_1' })
})

const refuseBelow = (faulty: Member, limit: number) =>
  faulty.mesh.onRequest(CLAIM.name, (body) =>
    CLAIM.response.encode({ granted: CLAIM.request.decode(body).number >= limit }),
  )

test('a keeper that refuses every claim is passed over, and the others still keep publishers apart', async () => {
  await using members = await startMembers(4)
  const [faulty, ...honest] = members.all
  refuseBelow(faulty, Infinity)
  const published = await Promise.all([...honest, ...honest].map((member, index) => member.publish(index)))
  expect(new Set(published.map(({ name }) => name)).size).toBe(6)
  expect(honest[0].mesh.logged).toContain('dropped a peer: it refuses to grant any number')
})

test('a publisher whose only peer refuses every number drops it, and takes a far one', async () => {
  await using members = await startMembers(2)
  const [faulty, joiner] = members.all
  refuseBelow(faulty, Infinity)
  expect(isFar(await joiner.publish('alone'))).toBe(true)
  expect(joiner.mesh.logged).toContain('dropped a peer: it refuses to grant any number')
})

test('a publisher whose only peer refuses only the numbers in use fails, and names it', async () => {
  await using members = await startMembers(2)
  const [faulty, joiner] = members.all
  refuseBelow(faulty, 2 ** 30)
  await expect(joiner.publish('lost')).rejects.toThrow(new RegExp(`${faulty.mesh.id}.* refuses to grant`))
})

test('a keeper that has granted a long run of numbers to others is not taken for a faulty one', async () => {
  await using members = await startMembers(2)
  const [publisher, keeper] = members.all
  refuseBelow(keeper, 40)
  expect((await publisher.publish('patient')).number).toBeGreaterThanOrEqual(40)
  expect(publisher.mesh.logged).toEqual([])
})
