import { decodeMessage, encodeMessage, MaxLengthError, message, streamMessage } from 'protons-runtime'
import { alloc as uint8ArrayAlloc } from 'uint8arrays/alloc'
import type { Codec, DecodeOptions } from 'protons-runtime'
import type { Uint8ArrayList } from 'uint8arraylist'

export interface WireManifest {
  version: number
  kind: string
  name: Uint8Array<ArrayBuffer>
  encoding: string
  pieceSize: number
  entries: WireEntry[]
  pieceIds: Uint8Array<ArrayBuffer>
}

export namespace WireManifest {
  let _codec: Codec<WireManifest>

  export const codec = (): Codec<WireManifest> => {
    if (_codec == null) {
      _codec = message<WireManifest>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.version != null && obj.version !== 0)) {
          w.uint32(8)
          w.uint32(obj.version)
        }

        if ((obj.kind != null && obj.kind !== '')) {
          w.uint32(18)
          w.string(obj.kind)
        }

        if ((obj.name != null && obj.name.byteLength > 0)) {
          w.uint32(26)
          w.bytes(obj.name)
        }

        if ((obj.encoding != null && obj.encoding !== '')) {
          w.uint32(34)
          w.string(obj.encoding)
        }

        if ((obj.pieceSize != null && obj.pieceSize !== 0)) {
          w.uint32(40)
          w.uint32(obj.pieceSize)
        }

        if (obj.entries != null && obj.entries.length > 0) {
          for (const value of obj.entries) {
            w.uint32(50)
            WireEntry.codec().encode(value, w)
          }
        }

        if ((obj.pieceIds != null && obj.pieceIds.byteLength > 0)) {
          w.uint32(58)
          w.bytes(obj.pieceIds)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          version: 0,
          kind: '',
          name: uint8ArrayAlloc(0),
          encoding: '',
          pieceSize: 0,
          entries: [],
          pieceIds: uint8ArrayAlloc(0)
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
              obj.kind = reader.string()
              break
            }
            case 3: {
              obj.name = reader.bytes()
              break
            }
            case 4: {
              obj.encoding = reader.string()
              break
            }
            case 5: {
              obj.pieceSize = reader.uint32()
              break
            }
            case 6: {
              if (opts.limits?.entries != null && obj.entries.length === opts.limits.entries) {
                throw new MaxLengthError('Decode error - repeated field "entries" had too many elements')
              }

              obj.entries.push(WireEntry.codec().decode(reader, reader.uint32(), {
                limits: opts.limits?.entries$
              }))
              break
            }
            case 7: {
              obj.pieceIds = reader.bytes()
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
          entries: 0
        }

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
                field: `${prefix}.kind`,
                value: reader.string()
              }
              break
            }
            case 3: {
              yield {
                field: `${prefix}.name`,
                value: reader.bytes()
              }
              break
            }
            case 4: {
              yield {
                field: `${prefix}.encoding`,
                value: reader.string()
              }
              break
            }
            case 5: {
              yield {
                field: `${prefix}.pieceSize`,
                value: reader.uint32()
              }
              break
            }
            case 6: {
              if (opts.limits?.entries != null && obj.entries === opts.limits.entries) {
                throw new MaxLengthError('Streaming decode error - repeated field "entries" had too many elements')
              }

              for (const evt of WireEntry.codec().stream(reader, reader.uint32(), `${prefix}.entries[]`, {
                limits: opts.limits?.entries$
              })) {
                yield {
                  ...evt,
                  index: obj.entries
                }
              }

              obj.entries++

              break
            }
            case 7: {
              yield {
                field: `${prefix}.pieceIds`,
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

  export interface WireManifestVersionFieldEvent {
    field: '$.version'
    value: number
  }

  export interface WireManifestKindFieldEvent {
    field: '$.kind'
    value: string
  }

  export interface WireManifestNameFieldEvent {
    field: '$.name'
    value: Uint8Array<ArrayBuffer>
  }

  export interface WireManifestEncodingFieldEvent {
    field: '$.encoding'
    value: string
  }

  export interface WireManifestPieceSizeFieldEvent {
    field: '$.pieceSize'
    value: number
  }

  export interface WireManifestEntriesPathFieldEvent {
    field: '$.entries[].path'
    value: Uint8Array<ArrayBuffer>
    index: number
  }

  export interface WireManifestEntriesTypeFieldEvent {
    field: '$.entries[].type'
    value: number
    index: number
  }

  export interface WireManifestEntriesSizeFieldEvent {
    field: '$.entries[].size'
    value: number
    index: number
  }

  export interface WireManifestEntriesExecutableFieldEvent {
    field: '$.entries[].executable'
    value: boolean
    index: number
  }

  export interface WireManifestEntriesTargetFieldEvent {
    field: '$.entries[].target'
    value: Uint8Array<ArrayBuffer>
    index: number
  }

  export interface WireManifestPieceIdsFieldEvent {
    field: '$.pieceIds'
    value: Uint8Array<ArrayBuffer>
  }

  export function encode (obj: Partial<WireManifest>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, WireManifest.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<WireManifest>): WireManifest {
    return decodeMessage(buf, WireManifest.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<WireManifest>): Generator<WireManifestVersionFieldEvent | WireManifestKindFieldEvent | WireManifestNameFieldEvent | WireManifestEncodingFieldEvent | WireManifestPieceSizeFieldEvent | WireManifestEntriesPathFieldEvent | WireManifestEntriesTypeFieldEvent | WireManifestEntriesSizeFieldEvent | WireManifestEntriesExecutableFieldEvent | WireManifestEntriesTargetFieldEvent | WireManifestPieceIdsFieldEvent> {
    return streamMessage(buf, WireManifest.codec(), opts)
  }
}

export interface WireEntry {
  path: Uint8Array<ArrayBuffer>
  type: number
  size: number
  executable: boolean
  target: Uint8Array<ArrayBuffer>
}

export namespace WireEntry {
  let _codec: Codec<WireEntry>

  export const codec = (): Codec<WireEntry> => {
    if (_codec == null) {
      _codec = message<WireEntry>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.path != null && obj.path.byteLength > 0)) {
          w.uint32(10)
          w.bytes(obj.path)
        }

        if ((obj.type != null && obj.type !== 0)) {
          w.uint32(16)
          w.uint32(obj.type)
        }

        if ((obj.size != null && obj.size !== 0)) {
          w.uint32(24)
          w.uint64Number(obj.size)
        }

        if ((obj.executable != null && obj.executable !== false)) {
          w.uint32(32)
          w.bool(obj.executable)
        }

        if ((obj.target != null && obj.target.byteLength > 0)) {
          w.uint32(42)
          w.bytes(obj.target)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          path: uint8ArrayAlloc(0),
          type: 0,
          size: 0,
          executable: false,
          target: uint8ArrayAlloc(0)
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.path = reader.bytes()
              break
            }
            case 2: {
              obj.type = reader.uint32()
              break
            }
            case 3: {
              obj.size = reader.uint64Number()
              break
            }
            case 4: {
              obj.executable = reader.bool()
              break
            }
            case 5: {
              obj.target = reader.bytes()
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
                field: `${prefix}.path`,
                value: reader.bytes()
              }
              break
            }
            case 2: {
              yield {
                field: `${prefix}.type`,
                value: reader.uint32()
              }
              break
            }
            case 3: {
              yield {
                field: `${prefix}.size`,
                value: reader.uint64Number()
              }
              break
            }
            case 4: {
              yield {
                field: `${prefix}.executable`,
                value: reader.bool()
              }
              break
            }
            case 5: {
              yield {
                field: `${prefix}.target`,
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

  export interface WireEntryPathFieldEvent {
    field: '$.path'
    value: Uint8Array<ArrayBuffer>
  }

  export interface WireEntryTypeFieldEvent {
    field: '$.type'
    value: number
  }

  export interface WireEntrySizeFieldEvent {
    field: '$.size'
    value: number
  }

  export interface WireEntryExecutableFieldEvent {
    field: '$.executable'
    value: boolean
  }

  export interface WireEntryTargetFieldEvent {
    field: '$.target'
    value: Uint8Array<ArrayBuffer>
  }

  export function encode (obj: Partial<WireEntry>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, WireEntry.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<WireEntry>): WireEntry {
    return decodeMessage(buf, WireEntry.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<WireEntry>): Generator<WireEntryPathFieldEvent | WireEntryTypeFieldEvent | WireEntrySizeFieldEvent | WireEntryExecutableFieldEvent | WireEntryTargetFieldEvent> {
    return streamMessage(buf, WireEntry.codec(), opts)
  }
}

export interface ManifestHeader {
  version: number
  kind: string
  name: Uint8Array<ArrayBuffer>
  encoding: string
  pieceSize: number
  pieceIds: Uint8Array<ArrayBuffer>
}

export namespace ManifestHeader {
  let _codec: Codec<ManifestHeader>

  export const codec = (): Codec<ManifestHeader> => {
    if (_codec == null) {
      _codec = message<ManifestHeader>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.version != null && obj.version !== 0)) {
          w.uint32(8)
          w.uint32(obj.version)
        }

        if ((obj.kind != null && obj.kind !== '')) {
          w.uint32(18)
          w.string(obj.kind)
        }

        if ((obj.name != null && obj.name.byteLength > 0)) {
          w.uint32(26)
          w.bytes(obj.name)
        }

        if ((obj.encoding != null && obj.encoding !== '')) {
          w.uint32(34)
          w.string(obj.encoding)
        }

        if ((obj.pieceSize != null && obj.pieceSize !== 0)) {
          w.uint32(40)
          w.uint32(obj.pieceSize)
        }

        if ((obj.pieceIds != null && obj.pieceIds.byteLength > 0)) {
          w.uint32(58)
          w.bytes(obj.pieceIds)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          version: 0,
          kind: '',
          name: uint8ArrayAlloc(0),
          encoding: '',
          pieceSize: 0,
          pieceIds: uint8ArrayAlloc(0)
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
              obj.kind = reader.string()
              break
            }
            case 3: {
              obj.name = reader.bytes()
              break
            }
            case 4: {
              obj.encoding = reader.string()
              break
            }
            case 5: {
              obj.pieceSize = reader.uint32()
              break
            }
            case 7: {
              obj.pieceIds = reader.bytes()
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
                field: `${prefix}.kind`,
                value: reader.string()
              }
              break
            }
            case 3: {
              yield {
                field: `${prefix}.name`,
                value: reader.bytes()
              }
              break
            }
            case 4: {
              yield {
                field: `${prefix}.encoding`,
                value: reader.string()
              }
              break
            }
            case 5: {
              yield {
                field: `${prefix}.pieceSize`,
                value: reader.uint32()
              }
              break
            }
            case 7: {
              yield {
                field: `${prefix}.pieceIds`,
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

  export interface ManifestHeaderVersionFieldEvent {
    field: '$.version'
    value: number
  }

  export interface ManifestHeaderKindFieldEvent {
    field: '$.kind'
    value: string
  }

  export interface ManifestHeaderNameFieldEvent {
    field: '$.name'
    value: Uint8Array<ArrayBuffer>
  }

  export interface ManifestHeaderEncodingFieldEvent {
    field: '$.encoding'
    value: string
  }

  export interface ManifestHeaderPieceSizeFieldEvent {
    field: '$.pieceSize'
    value: number
  }

  export interface ManifestHeaderPieceIdsFieldEvent {
    field: '$.pieceIds'
    value: Uint8Array<ArrayBuffer>
  }

  export function encode (obj: Partial<ManifestHeader>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, ManifestHeader.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<ManifestHeader>): ManifestHeader {
    return decodeMessage(buf, ManifestHeader.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<ManifestHeader>): Generator<ManifestHeaderVersionFieldEvent | ManifestHeaderKindFieldEvent | ManifestHeaderNameFieldEvent | ManifestHeaderEncodingFieldEvent | ManifestHeaderPieceSizeFieldEvent | ManifestHeaderPieceIdsFieldEvent> {
    return streamMessage(buf, ManifestHeader.codec(), opts)
  }
}
