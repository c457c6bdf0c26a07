import type { Facts } from '../content/facts.ts'
import { fromHex, sha256, toHex } from '../content/hash.ts'
import { HASH_SIZE, KIB, MAX_BROADCAST_SIZE, MAX_MANIFEST_SIZE, MAX_NAME_BYTES } from '../content/limits.ts'
import { KINDS } from '../content/manifest.ts'
import { isTag, nameOf } from '../content/reference.ts'
import type { FarPlace } from './order.ts'
import { RecordBody, RecordHeader } from './record.generated.ts'
import { authorOf, bodyOf, type Signer } from './signature.ts'

const VERSION = 1
const TYPES = ['name', 'move', 'expiry', 'reprieve', 'destruction']
const MAX_RECORD_SIZE = 4 * KIB
/** The highest that a reference can spell. */
export const MAX_NUMBER = 10 ** 15 - 1
/** The latest that a `Date` can hold. */
const MAX_TIME = 8.64e15

/** One broadcast exactly. The number alone may have been taken on both sides of a partition. */
export interface Target {
  number: number
  digest: string
}

export interface BroadcastRecord extends Facts, Target {
  name: string
  publisher: string
  /** On the publisher's clock, so only for showing. */
  publishedAt: number
  place?: FarPlace
}

interface Signed {
  /** The hash of `bytes`. */
  id: string
  /** As signed, with any fields that this version does not know. */
  bytes: Uint8Array<ArrayBuffer>
}

interface Authored extends Signed, Target {
  author: string
  at: number
}

export interface MoveId {
  sequence: number
  id: string
}

interface Moving {
  type: 'move'
  tag: string
  sequence: number
  rollback: boolean
  /** The last moves that it knew of. A plain move, from before moves said so, has no such list. */
  parents?: MoveId[]
}

export type Naming = Signed & Target & { type: 'name'; broadcast: BroadcastRecord }
export type Destruction = Authored & { type: 'destruction'; timed: boolean }
export type Move = Authored & Moving
/** Whether a broadcast whose ttl has ended is hidden. */
export type Ruling = Authored & { type: 'expiry' | 'reprieve'; sequence: number }
/** From a later version. It is kept and passed on, and means nothing here. */
export type Foreign = Signed & { type: 'foreign' }
export type CatalogRecord = Naming | Destruction | Move | Ruling | Foreign

/** What a node says in a new record. */
export type Statement = Target &
  (
    | ({ type: 'name'; place?: FarPlace } & Facts)
    | { type: 'destruction'; timed?: boolean }
    | Pick<Ruling, 'type' | 'sequence'>
    | Moving
  )

export const isSameTarget = (a: Target, b: Target): boolean => a.number === b.number && a.digest === b.digest

export function createRecord(statement: Statement, sign: Signer, at: number): CatalogRecord {
  const parents = statement.type === 'move' ? statement.parents : undefined
  const ancestry = parents && { parents: parents.map(({ sequence, id }) => ({ sequence, id: fromHex(id) })) }
  const base = statement.type === 'name' && statement.base ? fromHex(statement.base) : undefined
  const digest = fromHex(statement.digest)
  const body = RecordBody.encode({ ...statement, version: VERSION, digest, at, ancestry, base })
  return decodeRecord(sign(body))
}

/** Throws unless `record` is well formed. Its signature is not checked here. */
export function decodeRecord(record: Uint8Array): CatalogRecord {
  check(record.length <= MAX_RECORD_SIZE, 'size')
  // A copy, so that the record does not keep a whole message alive.
  const bytes = new Uint8Array(record)
  const id = sha256(bytes)
  const { version, type } = RecordHeader.decode(bodyOf(bytes))
  check(version > 0 && type !== '', 'version or type')
  if (version > VERSION || !TYPES.includes(type)) return { type: 'foreign', id, bytes }

  const body = RecordBody.decode(bodyOf(bytes))
  const { number, at, tag, sequence, rollback } = body
  check(number <= MAX_NUMBER && body.digest.length === HASH_SIZE, 'number or digest')
  check(at <= MAX_TIME, 'time')
  const digest = toHex(body.digest)
  const author = authorOf(bytes)
  if (type === 'destruction') return { type, id, bytes, number, digest, author, at, timed: body.timed }
  if (type === 'expiry' || type === 'reprieve') {
    check(sequence <= MAX_NUMBER, 'sequence number')
    return { type, id, bytes, number, digest, author, at, sequence }
  }
  if (type === 'move') {
    check(isTag(tag) && sequence > 0 && sequence <= MAX_NUMBER, 'tag or sequence number')
    const parents = body.ancestry?.parents.map((parent) => ({ sequence: parent.sequence, id: toHex(parent.id) }))
    check(!parents?.some((parent) => parent.sequence >= sequence), 'parent')
    return { type, id, bytes, number, digest, author, at, tag, sequence, rollback, parents }
  }

  const kind = KINDS.find((known) => known === body.kind)
  if (!kind) return { type: 'foreign', id, bytes }
  const { filename, size, pieces, manifestSize, place, base } = body
  check(!place || (place.before <= MAX_NUMBER && place.rank <= MAX_TIME), 'place')
  check(filename.length <= MAX_NAME_BYTES, 'filename')
  check(size <= MAX_BROADCAST_SIZE && pieces <= size, 'size or piece count')
  check(manifestSize > 0 && manifestSize <= MAX_MANIFEST_SIZE, 'manifest size')
  const name = nameOf(number)
  const broadcast = {
    number,
    name,
    digest,
    manifestSize,
    kind,
    filename,
    size,
    pieces,
    publisher: author,
    publishedAt: at,
    ...(place && { place }),
    ...(base.length === HASH_SIZE && { base: toHex(base) }),
  }
  return { type: 'name', id, bytes, number, digest, broadcast }
}

function check(condition: boolean, what: string): void {
  if (!condition) throw new Error(`a catalog record has an impossible ${what}`)
}
