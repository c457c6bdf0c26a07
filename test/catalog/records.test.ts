import fc from 'fast-check'
import { expect, test } from 'vitest'
import { COMPARE, TELL } from '../../src/catalog/protocol/methods.ts'
import { RecordBody } from '../../src/catalog/record.generated.ts'
import { decodeRecord } from '../../src/catalog/record.ts'
import { isAuthentic } from '../../src/catalog/signature.ts'
import { fromHex, sha256 } from '../../src/content/hash.ts'
import type { Mesh } from '../../src/mesh/mesh.ts'
import { eventually, facts, type Member, naming, openDatabase, seed, sign, signal, startMembers } from './support.ts'

const body = (fields: Partial<RecordBody>) =>
  RecordBody.encode({ version: 1, type: 'name', ...facts(0), digest: fromHex(facts(0).digest), ...fields })

const news = (...records: Uint8Array[]) => TELL.request.encode({ records: records.map((bytes) => Buffer.from(bytes)) })
const tell = (from: Mesh, to: Member, message: Uint8Array) => from.request(to.mesh.id, TELL.name, message, signal)

function tampered(record: Uint8Array, index = record.length - 1): Buffer<ArrayBuffer> {
  const copy = Buffer.from(record)
  copy.writeUInt8(copy.readUInt8(index) ^ 1, index)
  return copy
}

test('no changed bit of a record passes as authentic', async () => {
  const { bytes } = naming(7)
  expect(await isAuthentic(bytes)).toBe(true)
  const changed = await Promise.all([...bytes.keys()].map((index) => isAuthentic(tampered(bytes, index))))
  expect(changed).not.toContain(true)
})

test('any name that is accepted has the facts that were signed', () => {
  const fields = { number: fc.nat(), size: fc.integer({ min: 1 }), filename: fc.string({ unit: 'grapheme' }) }
  fc.assert(
    fc.property(fc.record(fields), (given) => {
      expect(decodeRecord(sign(body(given)))).toMatchObject({ type: 'name', broadcast: given })
    }),
  )
})

test.each<[string, Partial<RecordBody>]>([
  ['no version', { version: 0 }],
  ['a number that no name can spell', { number: 10 ** 15 }],
  ['a short digest', { digest: new Uint8Array(31) }],
  ['a time that no date can hold', { at: 9e15 }],
  ['too many bytes', { size: 2 ** 43 }],
  ['too large a manifest', { manifestSize: 2 ** 30 }],
  ['too long a filename', { filename: 'x'.repeat(256) }],
  ['a tag that looks like a name', { type: 'move', tag: 'broadcast_1', sequence: 1 }],
])('a record with %s is malformed', (_, fields) => {
  expect(() => decodeRecord(sign(body(fields)))).toThrow('impossible')
})

test('a peer that sends something bad is dropped, and changes nothing', async () => {
  await using members = await startMembers(1)
  const [member] = members.all
  const good = naming(0).bytes
  const bad: [method: string, message: Uint8Array, reason: string][] = [
    [TELL.name, news(good, tampered(naming(1).bytes)), 'bad signature'],
    [TELL.name, news(sign(body({ type: 'later', filename: 'x'.repeat(5000) }))), 'impossible size'],
    [TELL.name, news(good.subarray(0, 50)), 'impossible version'],
    [TELL.name, news(...Array.from({ length: 257 }, () => good)), 'cannot be read'],
    [TELL.name, news(good).subarray(0, 40), 'cannot be read'],
    [COMPARE.name, COMPARE.request.encode({ probes: [{ prefix: 'xyz', fingerprint: good }] }), 'impossible branch'],
  ]
  for (const [method, message, reason] of bad) {
    const faulty = await members.meshes.add()
    await eventually(() => member.mesh.peer(faulty.id) && faulty.peer(member.mesh.id)).toBeDefined()
    const gone = new Promise((resolve) => member.mesh.once('gone', resolve))
    member.mesh.logged.length = 0
    await expect(faulty.request(member.mesh.id, method, message, signal)).rejects.toThrow()
    expect(await gone).toBe(faulty.id)
    expect(member.mesh.logged).toContainEqual(expect.stringContaining(reason))
  }
  expect(member.names()).toEqual([])
})

test('a forged record is refused in reconciliation too', async () => {
  await using members = await startMembers(1)
  const [honest] = members.all
  const home = `${members.meshes.dir}/faulty`
  const bytes = tampered(naming(0).bytes)
  await seed(home, [{ id: sha256(bytes), bytes }])
  await members.add({ home })

  await eventually(() => honest.mesh.logged).toContainEqual(expect.stringContaining('bad signature'))
  expect(honest.names()).toEqual([])
})

test('records and fields from a later version are kept and passed on', async () => {
  await using members = await startMembers(1)
  const [first] = members.all
  const newer = await members.meshes.add()
  const unknownField = Uint8Array.of(0xf8, 0x06, 1)
  const bodies = [
    body({ type: 'lease', number: 5 }),
    body({ version: 2, number: 6 }),
    body({ kind: 'stream', number: 7 }),
    Buffer.concat([body({ number: 0 }), unknownField]),
  ]
  const records = bodies.map(sign)
  await tell(newer, first, Buffer.concat([news(...records), unknownField]))

  const second = await members.add()
  await eventually(() => second.names()).toEqual(['broadcast_0'])
  await members.stop(second)
  await using db = openDatabase(second.mesh.home)
  const keys = await db.sublevel('catalog').keys().all()
  expect(keys).toEqual(expect.arrayContaining(records.map((bytes) => `record/${sha256(bytes)}`)))
})
