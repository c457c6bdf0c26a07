import { decodeMessage, encodeMessage, MaxLengthError, message, streamMessage } from 'protons-runtime'
import { alloc as uint8ArrayAlloc } from 'uint8arrays/alloc'
import type { Codec, DecodeOptions } from 'protons-runtime'
import type { Uint8ArrayList } from 'uint8arraylist'

export interface RecordBody {
  version: number
  type: string
  number: number
  digest: Uint8Array<ArrayBuffer>
  at: number
  kind: string
  filename: string
  size: number
  pieces: number
  manifestSize: number
  place?: WirePlace
  base: Uint8Array<ArrayBuffer>
  tag: string
  sequence: number
  rollback: boolean
  ancestry?: Ancestry
  timed: boolean
}

export namespace RecordBody {
  let _codec: Codec<RecordBody>

  export const codec = (): Codec<RecordBody> => {
    if (_codec == null) {
      _codec = message<RecordBody>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.version != null && obj.version !== 0)) {
          w.uint32(8)
          w.uint32(obj.version)
        }

        if ((obj.type != null && obj.type !== '')) {
          w.uint32(18)
          w.string(obj.type)
        }

        if ((obj.number != null && obj.number !== 0)) {
          w.uint32(24)
          w.uint64Number(obj.number)
        }

        if ((obj.digest != null && obj.digest.byteLength > 0)) {
          w.uint32(34)
          w.bytes(obj.digest)
        }

        if ((obj.at != null && obj.at !== 0)) {
          w.uint32(40)
          w.uint64Number(obj.at)
        }

        if ((obj.kind != null && obj.kind !== '')) {
          w.uint32(50)
          w.string(obj.kind)
        }

        if ((obj.filename != null && obj.filename !== '')) {
          w.uint32(58)
          w.string(obj.filename)
        }

        if ((obj.size != null && obj.size !== 0)) {
          w.uint32(64)
          w.uint64Number(obj.size)
        }

        if ((obj.pieces != null && obj.pieces !== 0)) {
          w.uint32(72)
          w.uint64Number(obj.pieces)
        }

        if ((obj.manifestSize != null && obj.manifestSize !== 0)) {
          w.uint32(80)
          w.uint64Number(obj.manifestSize)
        }

        if (obj.place != null) {
          w.uint32(114)
          WirePlace.codec().encode(obj.place, w)
        }

        if ((obj.base != null && obj.base.byteLength > 0)) {
          w.uint32(138)
          w.bytes(obj.base)
        }

        if ((obj.tag != null && obj.tag !== '')) {
          w.uint32(90)
          w.string(obj.tag)
        }

        if ((obj.sequence != null && obj.sequence !== 0)) {
          w.uint32(96)
          w.uint64Number(obj.sequence)
        }

        if ((obj.rollback != null && obj.rollback !== false)) {
          w.uint32(104)
          w.bool(obj.rollback)
        }

        if (obj.ancestry != null) {
          w.uint32(122)
          Ancestry.codec().encode(obj.ancestry, w)
        }

        if ((obj.timed != null && obj.timed !== false)) {
          w.uint32(128)
          w.bool(obj.timed)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          version: 0,
          type: '',
          number: 0,
          digest: uint8ArrayAlloc(0),
          at: 0,
          kind: '',
          filename: '',
          size: 0,
          pieces: 0,
          manifestSize: 0,
          base: uint8ArrayAlloc(0),
          tag: '',
          sequence: 0,
          rollback: false,
          timed: false
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.version = reader.uint32()
              break
            }
            case 2: {
              obj.type = reader.string()
              break
            }
            case 3: {
              obj.number = reader.uint64Number()
              break
            }
            case 4: {
              obj.digest = reader.bytes()
              break
            }
            case 5: {
              obj.at = reader.uint64Number()
              break
            }
            case 6: {
              obj.kind = reader.string()
              break
            }
            case 7: {
              obj.filename = reader.string()
              break
            }
            case 8: {
              obj.size = reader.uint64Number()
              break
            }
            case 9: {
              obj.pieces = reader.uint64Number()
              break
            }
            case 10: {
              obj.manifestSize = reader.uint64Number()
              break
            }
            case 14: {
              obj.place = WirePlace.codec().decode(reader, reader.uint32(), {
                limits: opts.limits?.place
              })
              break
            }
            case 17: {
              obj.base = reader.bytes()
              break
            }
            case 11: {
              obj.tag = reader.string()
              break
            }
            case 12: {
              obj.sequence = reader.uint64Number()
              break
            }
            case 13: {
              obj.rollback = reader.bool()
              break
            }
            case 15: {
              obj.ancestry = Ancestry.codec().decode(reader, reader.uint32(), {
                limits: opts.limits?.ancestry
              })
              break
            }
            case 16: {
              obj.timed = reader.bool()
              break
            }
            default: {
              reader.skipType(tag & 7)
              break
            }
          }
        }

        return obj
      }, function * (reader, length, prefix, opts = {}) {
        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              yield {
                field: `${prefix}.version`,
                value: reader.uint32()
              }
              break
            }
            case 2: {
              yield {
                field: `${prefix}.type`,
                value: reader.string()
              }
              break
            }
            case 3: {
              yield {
                field: `${prefix}.number`,
                value: reader.uint64Number()
              }
              break
            }
            case 4: {
              yield {
                field: `${prefix}.digest`,
                value: reader.bytes()
              }
              break
            }
            case 5: {
              yield {
                field: `${prefix}.at`,
                value: reader.uint64Number()
              }
              break
            }
            case 6: {
              yield {
                field: `${prefix}.kind`,
                value: reader.string()
              }
              break
            }
            case 7: {
              yield {
                field: `${prefix}.filename`,
                value: reader.string()
              }
              break
            }
            case 8: {
              yield {
                field: `${prefix}.size`,
                value: reader.uint64Number()
              }
              break
            }
            case 9: {
              yield {
                field: `${prefix}.pieces`,
                value: reader.uint64Number()
              }
              break
            }
            case 10: {
              yield {
                field: `${prefix}.manifestSize`,
                value: reader.uint64Number()
              }
              break
            }
            case 14: {
              yield * WirePlace.codec().stream(reader, reader.uint32(), `${prefix}.place`, {
                limits: opts.limits?.place
              })

              break
            }
            case 17: {
              yield {
                field: `${prefix}.base`,
                value: reader.bytes()
              }
              break
            }
            case 11: {
              yield {
                field: `${prefix}.tag`,
                value: reader.string()
              }
              break
            }
            case 12: {
              yield {
                field: `${prefix}.sequence`,
                value: reader.uint64Number()
              }
              break
            }
            case 13: {
              yield {
                field: `${prefix}.rollback`,
                value: reader.bool()
              }
              break
            }
            case 15: {
              yield * Ancestry.codec().stream(reader, reader.uint32(), `${prefix}.ancestry`, {
                limits: opts.limits?.ancestry
              })

              break
            }
            case 16: {
              yield {
                field: `${prefix}.timed`,
                value: reader.bool()
              }
              break
            }
            default: {
              reader.skipType(tag & 7)
              break
            }
          }
        }
      })
    }

    return _codec
  }

  export interface RecordBodyVersionFieldEvent {
    field: '$.version'
    value: number
  }

  export interface RecordBodyTypeFieldEvent {
    field: '$.type'
    value: string
  }

  export interface RecordBodyNumberFieldEvent {
    field: '$.number'
    value: number
  }

  export interface RecordBodyDigestFieldEvent {
    field: '$.digest'
    value: Uint8Array<ArrayBuffer>
  }

  export interface RecordBodyAtFieldEvent {
    field: '$.at'
    value: number
  }

  export interface RecordBodyKindFieldEvent {
    field: '$.kind'
    value: string
  }

  export interface RecordBodyFilenameFieldEvent {
    field: '$.filename'
    value: string
  }

  export interface RecordBodySizeFieldEvent {
    field: '$.size'
    value: number
  }

  export interface RecordBodyPiecesFieldEvent {
    field: '$.pieces'
    value: number
  }

  export interface RecordBodyManifestSizeFieldEvent {
    field: '$.manifestSize'
    value: number
  }

  export interface RecordBodyPlaceBeforeFieldEvent {
    field: '$.place.before'
    value: number
  }

  export interface RecordBodyPlaceRankFieldEvent {
    field: '$.place.rank'
    value: number
  }

  export interface RecordBodyBaseFieldEvent {
    field: '$.base'
    value: Uint8Array<ArrayBuffer>
  }

  export interface RecordBodyTagFieldEvent {
    field: '$.tag'
    value: string
  }

  export interface RecordBodySequenceFieldEvent {
    field: '$.sequence'
    value: number
  }

  export interface RecordBodyRollbackFieldEvent {
    field: '$.rollback'
    value: boolean
  }

  export interface RecordBodyAncestryParentsSequenceFieldEvent {
    field: '$.ancestry.parents[].sequence'
    value: number
    index: number
  }

  export interface RecordBodyAncestryParentsIdFieldEvent {
    field: '$.ancestry.parents[].id'
    value: Uint8Array<ArrayBuffer>
    index: number
  }

  export interface RecordBodyTimedFieldEvent {
    field: '$.timed'
    value: boolean
  }

  export function encode (obj: Partial<RecordBody>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, RecordBody.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<RecordBody>): RecordBody {
    return decodeMessage(buf, RecordBody.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<RecordBody>): Generator<RecordBodyVersionFieldEvent | RecordBodyTypeFieldEvent | RecordBodyNumberFieldEvent | RecordBodyDigestFieldEvent | RecordBodyAtFieldEvent | RecordBodyKindFieldEvent | RecordBodyFilenameFieldEvent | RecordBodySizeFieldEvent | RecordBodyPiecesFieldEvent | RecordBodyManifestSizeFieldEvent | RecordBodyPlaceBeforeFieldEvent | RecordBodyPlaceRankFieldEvent | RecordBodyBaseFieldEvent | RecordBodyTagFieldEvent | RecordBodySequenceFieldEvent | RecordBodyRollbackFieldEvent | RecordBodyAncestryParentsSequenceFieldEvent | RecordBodyAncestryParentsIdFieldEvent | RecordBodyTimedFieldEvent> {
    return streamMessage(buf, RecordBody.codec(), opts)
  }
}

export interface Ancestry {
  parents: Parent[]
}

export namespace Ancestry {
  let _codec: Codec<Ancestry>

  export const codec = (): Codec<Ancestry> => {
    if (_codec == null) {
      _codec = message<Ancestry>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if (obj.parents != null && obj.parents.length > 0) {
          for (const value of obj.parents) {
            w.uint32(10)
            Parent.codec().encode(value, w)
          }
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          parents: []
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              if (opts.limits?.parents != null && obj.parents.length === opts.limits.parents) {
                throw new MaxLengthError('Decode error - repeated field "parents" had too many elements')
              }

              obj.parents.push(Parent.codec().decode(reader, reader.uint32(), {
                limits: opts.limits?.parents$
              }))
              break
            }
            default: {
              reader.skipType(tag & 7)
              break
            }
          }
        }

        return obj
      }, function * (reader, length, prefix, opts = {}) {
        const obj = {
          parents: 0
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              if (opts.limits?.parents != null && obj.parents === opts.limits.parents) {
                throw new MaxLengthError('Streaming decode error - repeated field "parents" had too many elements')
              }

              for (const evt of Parent.codec().stream(reader, reader.uint32(), `${prefix}.parents[]`, {
                limits: opts.limits?.parents$
              })) {
                yield {
                  ...evt,
                  index: obj.parents
                }
              }

              obj.parents++

              break
            }
            default: {
              reader.skipType(tag & 7)
              break
            }
          }
        }
      })
    }

    return _codec
  }

  export interface AncestryParentsSequenceFieldEvent {
    field: '$.parents[].sequence'
    value: number
    index: number
  }

  export interface AncestryParentsIdFieldEvent {
    field: '$.parents[].id'
    value: Uint8Array<ArrayBuffer>
    index: number
  }

  export function encode (obj: Partial<Ancestry>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, Ancestry.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Ancestry>): Ancestry {
    return decodeMessage(buf, Ancestry.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Ancestry>): Generator<AncestryParentsSequenceFieldEvent | AncestryParentsIdFieldEvent> {
    return streamMessage(buf, Ancestry.codec(), opts)
  }
}

export interface Parent {
  sequence: number
  id: Uint8Array<ArrayBuffer>
}

export namespace Parent {
  let _codec: Codec<Parent>

  export const codec = (): Codec<Parent> => {
    if (_codec == null) {
      _codec = message<Parent>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.sequence != null && obj.sequence !== 0)) {
          w.uint32(8)
          w.uint64Number(obj.sequence)
        }

        if ((obj.id != null && obj.id.byteLength > 0)) {
          w.uint32(18)
          w.bytes(obj.id)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          sequence: 0,
          id: uint8ArrayAlloc(0)
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.sequence = reader.uint64Number()
              break
            }
            case 2: {
              obj.id = reader.bytes()
              break
            }
            default: {
              reader.skipType(tag & 7)
              break
            }
          }
        }

        return obj
      }, function * (reader, length, prefix, opts = {}) {
        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              yield {
                field: `${prefix}.sequence`,
                value: reader.uint64Number()
              }
              break
            }
            case 2: {
              yield {
                field: `${prefix}.id`,
                value: reader.bytes()
              }
              break
            }
            default: {
              reader.skipType(tag & 7)
              break
            }
          }
        }
      })
    }

    return _codec
  }

  export interface ParentSequenceFieldEvent {
    field: '$.sequence'
    value: number
  }

  export interface ParentIdFieldEvent {
    field: '$.id'
    value: Uint8Array<ArrayBuffer>
  }

  export function encode (obj: Partial<Parent>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, Parent.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Parent>): Parent {
    return decodeMessage(buf, Parent.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Parent>): Generator<ParentSequenceFieldEvent | ParentIdFieldEvent> {
    return streamMessage(buf, Parent.codec(), opts)
  }
}

export interface WirePlace {
  before: number
  rank: number
}

export namespace WirePlace {
  let _codec: Codec<WirePlace>

  export const codec = (): Codec<WirePlace> => {
    if (_codec == null) {
      _codec = message<WirePlace>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.before != null && obj.before !== 0)) {
          w.uint32(8)
          w.uint64Number(obj.before)
        }

        if ((obj.rank != null && obj.rank !== 0)) {
          w.uint32(16)
          w.uint64Number(obj.rank)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          before: 0,
          rank: 0
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.before = reader.uint64Number()
              break
            }
            case 2: {
              obj.rank = reader.uint64Number()
              break
            }
            default: {
              reader.skipType(tag & 7)
              break
            }
          }
        }

        return obj
      }, function * (reader, length, prefix, opts = {}) {
        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              yield {
                field: `${prefix}.before`,
                value: reader.uint64Number()
              }
              break
            }
            case 2: {
              yield {
                field: `${prefix}.rank`,
                value: reader.uint64Number()
              }
              break
            }
            default: {
              reader.skipType(tag & 7)
              break
            }
          }
        }
      })
    }

    return _codec
  }

  export interface WirePlaceBeforeFieldEvent {
    field: '$.before'
    value: number
  }

  export interface WirePlaceRankFieldEvent {
    field: '$.rank'
    value: number
  }

  export function encode (obj: Partial<WirePlace>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, WirePlace.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<WirePlace>): WirePlace {
    return decodeMessage(buf, WirePlace.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<WirePlace>): Generator<WirePlaceBeforeFieldEvent | WirePlaceRankFieldEvent> {
    return streamMessage(buf, WirePlace.codec(), opts)
  }
}

export interface RecordHeader {
  version: number
  type: string
}

export namespace RecordHeader {
  let _codec: Codec<RecordHeader>

  export const codec = (): Codec<RecordHeader> => {
    if (_codec == null) {
      _codec = message<RecordHeader>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.version != null && obj.version !== 0)) {
          w.uint32(8)
          w.uint32(obj.version)
        }

        if ((obj.type != null && obj.type !== '')) {
          w.uint32(18)
          w.string(obj.type)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          version: 0,
          type: ''
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.version = reader.uint32()
              break
            }
            case 2: {
              obj.type = reader.string()
              break
            }
            default: {
              reader.skipType(tag & 7)
              break
            }
          }
        }

        return obj
      }, function * (reader, length, prefix, opts = {}) {
        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              yield {
                field: `${prefix}.version`,
                value: reader.uint32()
              }
              break
            }
            case 2: {
              yield {
                field: `${prefix}.type`,
                value: reader.string()
              }
              break
            }
            default: {
              reader.skipType(tag & 7)
              break
            }
          }
        }
      })
    }

    return _codec
  }

  export interface RecordHeaderVersionFieldEvent {
    field: '$.version'
    value: number
  }

  export interface RecordHeaderTypeFieldEvent {
    field: '$.type'
    value: string
  }

  export function encode (obj: Partial<RecordHeader>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, RecordHeader.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<RecordHeader>): RecordHeader {
    return decodeMessage(buf, RecordHeader.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<RecordHeader>): Generator<RecordHeaderVersionFieldEvent | RecordHeaderTypeFieldEvent> {
    return streamMessage(buf, RecordHeader.codec(), opts)
  }
}
