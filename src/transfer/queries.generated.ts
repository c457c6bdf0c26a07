import { decodeMessage, encodeMessage, MaxLengthError, message, streamMessage } from 'protons-runtime'
import type { Codec, DecodeOptions } from 'protons-runtime'
import type { Uint8ArrayList } from 'uint8arraylist'

export interface HoldingsQuery {
  digest: string
  manifest: boolean
  pieceIds: string[]
}

export namespace HoldingsQuery {
  let _codec: Codec<HoldingsQuery>

  export const codec = (): Codec<HoldingsQuery> => {
    if (_codec == null) {
      _codec = message<HoldingsQuery>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.digest != null && obj.digest !== '')) {
          w.uint32(10)
          w.string(obj.digest)
        }

        if ((obj.manifest != null && obj.manifest !== false)) {
          w.uint32(16)
          w.bool(obj.manifest)
        }

        if (obj.pieceIds != null && obj.pieceIds.length > 0) {
          for (const value of obj.pieceIds) {
            w.uint32(26)
            w.string(value)
          }
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          digest: '',
          manifest: false,
          pieceIds: []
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
              obj.manifest = reader.bool()
              break
            }
            case 3: {
              if (opts.limits?.pieceIds != null && obj.pieceIds.length === opts.limits.pieceIds) {
                throw new MaxLengthError('Decode error - repeated field "pieceIds" had too many elements')
              }

              obj.pieceIds.push(reader.string())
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
          pieceIds: 0
        }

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
                field: `${prefix}.manifest`,
                value: reader.bool()
              }
              break
            }
            case 3: {
              if (opts.limits?.pieceIds != null && obj.pieceIds === opts.limits.pieceIds) {
                throw new MaxLengthError('Streaming decode error - repeated field "pieceIds" had too many elements')
              }

              yield {
                field: `${prefix}.pieceIds[]`,
                index: obj.pieceIds,
                value: reader.string()
              }

              obj.pieceIds++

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

  export interface HoldingsQueryDigestFieldEvent {
    field: '$.digest'
    value: string
  }

  export interface HoldingsQueryManifestFieldEvent {
    field: '$.manifest'
    value: boolean
  }

  export interface HoldingsQueryPieceIdsFieldEvent {
    field: '$.pieceIds[]'
    index: number
    value: string
  }

  export function encode (obj: Partial<HoldingsQuery>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, HoldingsQuery.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<HoldingsQuery>): HoldingsQuery {
    return decodeMessage(buf, HoldingsQuery.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<HoldingsQuery>): Generator<HoldingsQueryDigestFieldEvent | HoldingsQueryManifestFieldEvent | HoldingsQueryPieceIdsFieldEvent> {
    return streamMessage(buf, HoldingsQuery.codec(), opts)
  }
}

export interface HoldingsAnswer {
  blocks: number[]
  pieceIds: string[]
}

export namespace HoldingsAnswer {
  let _codec: Codec<HoldingsAnswer>

  export const codec = (): Codec<HoldingsAnswer> => {
    if (_codec == null) {
      _codec = message<HoldingsAnswer>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if (obj.blocks != null && obj.blocks.length > 0) {
          for (const value of obj.blocks) {
            w.uint32(8)
            w.uint32(value)
          }
        }

        if (obj.pieceIds != null && obj.pieceIds.length > 0) {
          for (const value of obj.pieceIds) {
            w.uint32(18)
            w.string(value)
          }
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          blocks: [],
          pieceIds: []
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              if (opts.limits?.blocks != null && obj.blocks.length === opts.limits.blocks) {
                throw new MaxLengthError('Decode error - repeated field "blocks" had too many elements')
              }

              obj.blocks.push(reader.uint32())
              break
            }
            case 2: {
              if (opts.limits?.pieceIds != null && obj.pieceIds.length === opts.limits.pieceIds) {
                throw new MaxLengthError('Decode error - repeated field "pieceIds" had too many elements')
              }

              obj.pieceIds.push(reader.string())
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
          blocks: 0,
          pieceIds: 0
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              if (opts.limits?.blocks != null && obj.blocks === opts.limits.blocks) {
                throw new MaxLengthError('Streaming decode error - repeated field "blocks" had too many elements')
              }

              yield {
                field: `${prefix}.blocks[]`,
                index: obj.blocks,
                value: reader.uint32()
              }

              obj.blocks++

              break
            }
            case 2: {
              if (opts.limits?.pieceIds != null && obj.pieceIds === opts.limits.pieceIds) {
                throw new MaxLengthError('Streaming decode error - repeated field "pieceIds" had too many elements')
              }

              yield {
                field: `${prefix}.pieceIds[]`,
                index: obj.pieceIds,
                value: reader.string()
              }

              obj.pieceIds++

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

  export interface HoldingsAnswerBlocksFieldEvent {
    field: '$.blocks[]'
    index: number
    value: number
  }

  export interface HoldingsAnswerPieceIdsFieldEvent {
    field: '$.pieceIds[]'
    index: number
    value: string
  }

  export function encode (obj: Partial<HoldingsAnswer>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, HoldingsAnswer.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<HoldingsAnswer>): HoldingsAnswer {
    return decodeMessage(buf, HoldingsAnswer.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<HoldingsAnswer>): Generator<HoldingsAnswerBlocksFieldEvent | HoldingsAnswerPieceIdsFieldEvent> {
    return streamMessage(buf, HoldingsAnswer.codec(), opts)
  }
}

export interface HashesQuery {
  pieceIds: string[]
}

export namespace HashesQuery {
  let _codec: Codec<HashesQuery>

  export const codec = (): Codec<HashesQuery> => {
    if (_codec == null) {
      _codec = message<HashesQuery>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if (obj.pieceIds != null && obj.pieceIds.length > 0) {
          for (const value of obj.pieceIds) {
            w.uint32(10)
            w.string(value)
          }
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          pieceIds: []
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              if (opts.limits?.pieceIds != null && obj.pieceIds.length === opts.limits.pieceIds) {
                throw new MaxLengthError('Decode error - repeated field "pieceIds" had too many elements')
              }

              obj.pieceIds.push(reader.string())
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
          pieceIds: 0
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              if (opts.limits?.pieceIds != null && obj.pieceIds === opts.limits.pieceIds) {
                throw new MaxLengthError('Streaming decode error - repeated field "pieceIds" had too many elements')
              }

              yield {
                field: `${prefix}.pieceIds[]`,
                index: obj.pieceIds,
                value: reader.string()
              }

              obj.pieceIds++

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

  export interface HashesQueryPieceIdsFieldEvent {
    field: '$.pieceIds[]'
    index: number
    value: string
  }

  export function encode (obj: Partial<HashesQuery>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, HashesQuery.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<HashesQuery>): HashesQuery {
    return decodeMessage(buf, HashesQuery.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<HashesQuery>): Generator<HashesQueryPieceIdsFieldEvent> {
    return streamMessage(buf, HashesQuery.codec(), opts)
  }
}

export interface HashesAnswer {
  hashes: Uint8Array<ArrayBuffer>[]
}

export namespace HashesAnswer {
  let _codec: Codec<HashesAnswer>

  export const codec = (): Codec<HashesAnswer> => {
    if (_codec == null) {
      _codec = message<HashesAnswer>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if (obj.hashes != null && obj.hashes.length > 0) {
          for (const value of obj.hashes) {
            w.uint32(10)
            w.bytes(value)
          }
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          hashes: []
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              if (opts.limits?.hashes != null && obj.hashes.length === opts.limits.hashes) {
                throw new MaxLengthError('Decode error - repeated field "hashes" had too many elements')
              }

              obj.hashes.push(reader.bytes())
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
          hashes: 0
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              if (opts.limits?.hashes != null && obj.hashes === opts.limits.hashes) {
                throw new MaxLengthError('Streaming decode error - repeated field "hashes" had too many elements')
              }

              yield {
                field: `${prefix}.hashes[]`,
                index: obj.hashes,
                value: reader.bytes()
              }

              obj.hashes++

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

  export interface HashesAnswerHashesFieldEvent {
    field: '$.hashes[]'
    index: number
    value: Uint8Array<ArrayBuffer>
  }

  export function encode (obj: Partial<HashesAnswer>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, HashesAnswer.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<HashesAnswer>): HashesAnswer {
    return decodeMessage(buf, HashesAnswer.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<HashesAnswer>): Generator<HashesAnswerHashesFieldEvent> {
    return streamMessage(buf, HashesAnswer.codec(), opts)
  }
}
