import { decodeMessage, encodeMessage, MaxLengthError, message, streamMessage } from 'protons-runtime'
import { alloc as uint8ArrayAlloc } from 'uint8arrays/alloc'
import type { Codec, DecodeOptions } from 'protons-runtime'
import type { Uint8ArrayList } from 'uint8arraylist'

export interface CopyRecord {
  manifestSize: number
  manifestBlocks: number[]
  contentBlocks: number[]
  heldBytes: number
  size?: number
  pins: string[]
  lastUse: number
  overhead?: DiskUse
  extras?: DiskUse
  wasComplete: boolean
  step?: Step
}

export namespace CopyRecord {
  let _codec: Codec<CopyRecord>

  export const codec = (): Codec<CopyRecord> => {
    if (_codec == null) {
      _codec = message<CopyRecord>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.manifestSize != null && obj.manifestSize !== 0)) {
          w.uint32(8)
          w.uint32(obj.manifestSize)
        }

        if (obj.manifestBlocks != null && obj.manifestBlocks.length > 0) {
          for (const value of obj.manifestBlocks) {
            w.uint32(16)
            w.uint32(value)
          }
        }

        if (obj.contentBlocks != null && obj.contentBlocks.length > 0) {
          for (const value of obj.contentBlocks) {
            w.uint32(24)
            w.uint32(value)
          }
        }

        if ((obj.heldBytes != null && obj.heldBytes !== 0)) {
          w.uint32(32)
          w.uint64Number(obj.heldBytes)
        }

        if (obj.size != null) {
          w.uint32(40)
          w.uint64Number(obj.size)
        }

        if (obj.pins != null && obj.pins.length > 0) {
          for (const value of obj.pins) {
            w.uint32(50)
            w.string(value)
          }
        }

        if ((obj.lastUse != null && obj.lastUse !== 0)) {
          w.uint32(56)
          w.uint64Number(obj.lastUse)
        }

        if (obj.overhead != null) {
          w.uint32(66)
          DiskUse.codec().encode(obj.overhead, w)
        }

        if (obj.extras != null) {
          w.uint32(74)
          DiskUse.codec().encode(obj.extras, w)
        }

        if ((obj.wasComplete != null && obj.wasComplete !== false)) {
          w.uint32(80)
          w.bool(obj.wasComplete)
        }

        if (obj.step != null) {
          w.uint32(90)
          Step.codec().encode(obj.step, w)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          manifestSize: 0,
          manifestBlocks: [],
          contentBlocks: [],
          heldBytes: 0,
          pins: [],
          lastUse: 0,
          wasComplete: false
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.manifestSize = reader.uint32()
              break
            }
            case 2: {
              if (opts.limits?.manifestBlocks != null && obj.manifestBlocks.length === opts.limits.manifestBlocks) {
                throw new MaxLengthError('Decode error - repeated field "manifestBlocks" had too many elements')
              }

              obj.manifestBlocks.push(reader.uint32())
              break
            }
            case 3: {
              if (opts.limits?.contentBlocks != null && obj.contentBlocks.length === opts.limits.contentBlocks) {
                throw new MaxLengthError('Decode error - repeated field "contentBlocks" had too many elements')
              }

              obj.contentBlocks.push(reader.uint32())
              break
            }
            case 4: {
              obj.heldBytes = reader.uint64Number()
              break
            }
            case 5: {
              obj.size = reader.uint64Number()
              break
            }
            case 6: {
              if (opts.limits?.pins != null && obj.pins.length === opts.limits.pins) {
                throw new MaxLengthError('Decode error - repeated field "pins" had too many elements')
              }

              obj.pins.push(reader.string())
              break
            }
            case 7: {
              obj.lastUse = reader.uint64Number()
              break
            }
            case 8: {
              obj.overhead = DiskUse.codec().decode(reader, reader.uint32(), {
                limits: opts.limits?.overhead
              })
              break
            }
            case 9: {
              obj.extras = DiskUse.codec().decode(reader, reader.uint32(), {
                limits: opts.limits?.extras
              })
              break
            }
            case 10: {
              obj.wasComplete = reader.bool()
              break
            }
            case 11: {
              obj.step = Step.codec().decode(reader, reader.uint32(), {
                limits: opts.limits?.step
              })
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
          manifestBlocks: 0,
          contentBlocks: 0,
          pins: 0
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              yield {
                field: `${prefix}.manifestSize`,
                value: reader.uint32()
              }
              break
            }
            case 2: {
              if (opts.limits?.manifestBlocks != null && obj.manifestBlocks === opts.limits.manifestBlocks) {
                throw new MaxLengthError('Streaming decode error - repeated field "manifestBlocks" had too many elements')
              }

              yield {
                field: `${prefix}.manifestBlocks[]`,
                index: obj.manifestBlocks,
                value: reader.uint32()
              }

              obj.manifestBlocks++

              break
            }
            case 3: {
              if (opts.limits?.contentBlocks != null && obj.contentBlocks === opts.limits.contentBlocks) {
                throw new MaxLengthError('Streaming decode error - repeated field "contentBlocks" had too many elements')
              }

              yield {
                field: `${prefix}.contentBlocks[]`,
                index: obj.contentBlocks,
                value: reader.uint32()
              }

              obj.contentBlocks++

              break
            }
            case 4: {
              yield {
                field: `${prefix}.heldBytes`,
                value: reader.uint64Number()
              }
              break
            }
            case 5: {
              yield {
                field: `${prefix}.size`,
                value: reader.uint64Number()
              }
              break
            }
            case 6: {
              if (opts.limits?.pins != null && obj.pins === opts.limits.pins) {
                throw new MaxLengthError('Streaming decode error - repeated field "pins" had too many elements')
              }

              yield {
                field: `${prefix}.pins[]`,
                index: obj.pins,
                value: reader.string()
              }

              obj.pins++

              break
            }
            case 7: {
              yield {
                field: `${prefix}.lastUse`,
                value: reader.uint64Number()
              }
              break
            }
            case 8: {
              yield * DiskUse.codec().stream(reader, reader.uint32(), `${prefix}.overhead`, {
                limits: opts.limits?.overhead
              })

              break
            }
            case 9: {
              yield * DiskUse.codec().stream(reader, reader.uint32(), `${prefix}.extras`, {
                limits: opts.limits?.extras
              })

              break
            }
            case 10: {
              yield {
                field: `${prefix}.wasComplete`,
                value: reader.bool()
              }
              break
            }
            case 11: {
              yield * Step.codec().stream(reader, reader.uint32(), `${prefix}.step`, {
                limits: opts.limits?.step
              })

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

  export interface CopyRecordManifestSizeFieldEvent {
    field: '$.manifestSize'
    value: number
  }

  export interface CopyRecordManifestBlocksFieldEvent {
    field: '$.manifestBlocks[]'
    index: number
    value: number
  }

  export interface CopyRecordContentBlocksFieldEvent {
    field: '$.contentBlocks[]'
    index: number
    value: number
  }

  export interface CopyRecordHeldBytesFieldEvent {
    field: '$.heldBytes'
    value: number
  }

  export interface CopyRecordSizeFieldEvent {
    field: '$.size'
    value: number
  }

  export interface CopyRecordPinsFieldEvent {
    field: '$.pins[]'
    index: number
    value: string
  }

  export interface CopyRecordLastUseFieldEvent {
    field: '$.lastUse'
    value: number
  }

  export interface CopyRecordOverheadBytesFieldEvent {
    field: '$.overhead.bytes'
    value: number
  }

  export interface CopyRecordOverheadInodesFieldEvent {
    field: '$.overhead.inodes'
    value: number
  }

  export interface CopyRecordExtrasBytesFieldEvent {
    field: '$.extras.bytes'
    value: number
  }

  export interface CopyRecordExtrasInodesFieldEvent {
    field: '$.extras.inodes'
    value: number
  }

  export interface CopyRecordWasCompleteFieldEvent {
    field: '$.wasComplete'
    value: boolean
  }

  export interface CopyRecordStepBaseFieldEvent {
    field: '$.step.base'
    value: string
  }

  export interface CopyRecordStepTargetFieldEvent {
    field: '$.step.target'
    value: string
  }

  export function encode (obj: Partial<CopyRecord>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, CopyRecord.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<CopyRecord>): CopyRecord {
    return decodeMessage(buf, CopyRecord.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<CopyRecord>): Generator<CopyRecordManifestSizeFieldEvent | CopyRecordManifestBlocksFieldEvent | CopyRecordContentBlocksFieldEvent | CopyRecordHeldBytesFieldEvent | CopyRecordSizeFieldEvent | CopyRecordPinsFieldEvent | CopyRecordLastUseFieldEvent | CopyRecordOverheadBytesFieldEvent | CopyRecordOverheadInodesFieldEvent | CopyRecordExtrasBytesFieldEvent | CopyRecordExtrasInodesFieldEvent | CopyRecordWasCompleteFieldEvent | CopyRecordStepBaseFieldEvent | CopyRecordStepTargetFieldEvent> {
    return streamMessage(buf, CopyRecord.codec(), opts)
  }
}

export interface Step {
  base: string
  target: string
}

export namespace Step {
  let _codec: Codec<Step>

  export const codec = (): Codec<Step> => {
    if (_codec == null) {
      _codec = message<Step>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.base != null && obj.base !== '')) {
          w.uint32(10)
          w.string(obj.base)
        }

        if ((obj.target != null && obj.target !== '')) {
          w.uint32(18)
          w.string(obj.target)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          base: '',
          target: ''
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.base = reader.string()
              break
            }
            case 2: {
              obj.target = reader.string()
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
                field: `${prefix}.base`,
                value: reader.string()
              }
              break
            }
            case 2: {
              yield {
                field: `${prefix}.target`,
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

  export interface StepBaseFieldEvent {
    field: '$.base'
    value: string
  }

  export interface StepTargetFieldEvent {
    field: '$.target'
    value: string
  }

  export function encode (obj: Partial<Step>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, Step.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Step>): Step {
    return decodeMessage(buf, Step.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Step>): Generator<StepBaseFieldEvent | StepTargetFieldEvent> {
    return streamMessage(buf, Step.codec(), opts)
  }
}

export interface DiskUse {
  bytes: number
  inodes: number
}

export namespace DiskUse {
  let _codec: Codec<DiskUse>

  export const codec = (): Codec<DiskUse> => {
    if (_codec == null) {
      _codec = message<DiskUse>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.bytes != null && obj.bytes !== 0)) {
          w.uint32(8)
          w.uint64Number(obj.bytes)
        }

        if ((obj.inodes != null && obj.inodes !== 0)) {
          w.uint32(16)
          w.uint64Number(obj.inodes)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          bytes: 0,
          inodes: 0
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.bytes = reader.uint64Number()
              break
            }
            case 2: {
              obj.inodes = reader.uint64Number()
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
                field: `${prefix}.bytes`,
                value: reader.uint64Number()
              }
              break
            }
            case 2: {
              yield {
                field: `${prefix}.inodes`,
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

  export interface DiskUseBytesFieldEvent {
    field: '$.bytes'
    value: number
  }

  export interface DiskUseInodesFieldEvent {
    field: '$.inodes'
    value: number
  }

  export function encode (obj: Partial<DiskUse>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, DiskUse.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<DiskUse>): DiskUse {
    return decodeMessage(buf, DiskUse.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<DiskUse>): Generator<DiskUseBytesFieldEvent | DiskUseInodesFieldEvent> {
    return streamMessage(buf, DiskUse.codec(), opts)
  }
}

export interface PieceRecord {
  hashes: Uint8Array<ArrayBuffer>
  places: Place[]
}

export namespace PieceRecord {
  let _codec: Codec<PieceRecord>

  export const codec = (): Codec<PieceRecord> => {
    if (_codec == null) {
      _codec = message<PieceRecord>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.hashes != null && obj.hashes.byteLength > 0)) {
          w.uint32(10)
          w.bytes(obj.hashes)
        }

        if (obj.places != null && obj.places.length > 0) {
          for (const value of obj.places) {
            w.uint32(18)
            Place.codec().encode(value, w)
          }
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          hashes: uint8ArrayAlloc(0),
          places: []
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.hashes = reader.bytes()
              break
            }
            case 2: {
              if (opts.limits?.places != null && obj.places.length === opts.limits.places) {
                throw new MaxLengthError('Decode error - repeated field "places" had too many elements')
              }

              obj.places.push(Place.codec().decode(reader, reader.uint32(), {
                limits: opts.limits?.places$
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
          places: 0
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              yield {
                field: `${prefix}.hashes`,
                value: reader.bytes()
              }
              break
            }
            case 2: {
              if (opts.limits?.places != null && obj.places === opts.limits.places) {
                throw new MaxLengthError('Streaming decode error - repeated field "places" had too many elements')
              }

              for (const evt of Place.codec().stream(reader, reader.uint32(), `${prefix}.places[]`, {
                limits: opts.limits?.places$
              })) {
                yield {
                  ...evt,
                  index: obj.places
                }
              }

              obj.places++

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

  export interface PieceRecordHashesFieldEvent {
    field: '$.hashes'
    value: Uint8Array<ArrayBuffer>
  }

  export interface PieceRecordPlacesDigestFieldEvent {
    field: '$.places[].digest'
    value: string
    index: number
  }

  export interface PieceRecordPlacesInManifestFieldEvent {
    field: '$.places[].inManifest'
    value: boolean
    index: number
  }

  export interface PieceRecordPlacesStartFieldEvent {
    field: '$.places[].start'
    value: number
    index: number
  }

  export interface PieceRecordPlacesEndFieldEvent {
    field: '$.places[].end'
    value: number
    index: number
  }

  export function encode (obj: Partial<PieceRecord>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, PieceRecord.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<PieceRecord>): PieceRecord {
    return decodeMessage(buf, PieceRecord.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<PieceRecord>): Generator<PieceRecordHashesFieldEvent | PieceRecordPlacesDigestFieldEvent | PieceRecordPlacesInManifestFieldEvent | PieceRecordPlacesStartFieldEvent | PieceRecordPlacesEndFieldEvent> {
    return streamMessage(buf, PieceRecord.codec(), opts)
  }
}

export interface Place {
  digest: string
  inManifest: boolean
  start: number
  end: number
}

export namespace Place {
  let _codec: Codec<Place>

  export const codec = (): Codec<Place> => {
    if (_codec == null) {
      _codec = message<Place>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.digest != null && obj.digest !== '')) {
          w.uint32(10)
          w.string(obj.digest)
        }

        if ((obj.inManifest != null && obj.inManifest !== false)) {
          w.uint32(16)
          w.bool(obj.inManifest)
        }

        if ((obj.start != null && obj.start !== 0)) {
          w.uint32(24)
          w.uint32(obj.start)
        }

        if ((obj.end != null && obj.end !== 0)) {
          w.uint32(32)
          w.uint32(obj.end)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          digest: '',
          inManifest: false,
          start: 0,
          end: 0
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.digest = reader.string()
              break
            }
            case 2: {
              obj.inManifest = reader.bool()
              break
            }
            case 3: {
              obj.start = reader.uint32()
              break
            }
            case 4: {
              obj.end = reader.uint32()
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
                field: `${prefix}.digest`,
                value: reader.string()
              }
              break
            }
            case 2: {
              yield {
                field: `${prefix}.inManifest`,
                value: reader.bool()
              }
              break
            }
            case 3: {
              yield {
                field: `${prefix}.start`,
                value: reader.uint32()
              }
              break
            }
            case 4: {
              yield {
                field: `${prefix}.end`,
                value: reader.uint32()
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

  export interface PlaceDigestFieldEvent {
    field: '$.digest'
    value: string
  }

  export interface PlaceInManifestFieldEvent {
    field: '$.inManifest'
    value: boolean
  }

  export interface PlaceStartFieldEvent {
    field: '$.start'
    value: number
  }

  export interface PlaceEndFieldEvent {
    field: '$.end'
    value: number
  }

  export function encode (obj: Partial<Place>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, Place.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Place>): Place {
    return decodeMessage(buf, Place.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Place>): Generator<PlaceDigestFieldEvent | PlaceInManifestFieldEvent | PlaceStartFieldEvent | PlaceEndFieldEvent> {
    return streamMessage(buf, Place.codec(), opts)
  }
}
