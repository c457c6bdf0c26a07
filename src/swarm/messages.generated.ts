import { decodeMessage, encodeMessage, MaxLengthError, message, streamMessage } from 'protons-runtime'
import type { Codec, DecodeOptions } from 'protons-runtime'
import type { Uint8ArrayList } from 'uint8arraylist'

export interface Control {
  type: string
  blocks: number[]
  peers: string[]
  starved: boolean
  referred: boolean
  skip: string[]
  oust: string[]
  head?: string
  fetching: boolean
  limit?: number
  helped: boolean
  mesh: boolean
}

export namespace Control {
  let _codec: Codec<Control>

  export const codec = (): Codec<Control> => {
    if (_codec == null) {
      _codec = message<Control>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.type != null && obj.type !== '')) {
          w.uint32(10)
          w.string(obj.type)
        }

        if (obj.blocks != null && obj.blocks.length > 0) {
          for (const value of obj.blocks) {
            w.uint32(16)
            w.uint32(value)
          }
        }

        if (obj.peers != null && obj.peers.length > 0) {
          for (const value of obj.peers) {
            w.uint32(26)
            w.string(value)
          }
        }

        if ((obj.starved != null && obj.starved !== false)) {
          w.uint32(32)
          w.bool(obj.starved)
        }

        if ((obj.referred != null && obj.referred !== false)) {
          w.uint32(40)
          w.bool(obj.referred)
        }

        if (obj.skip != null && obj.skip.length > 0) {
          for (const value of obj.skip) {
            w.uint32(50)
            w.string(value)
          }
        }

        if (obj.oust != null && obj.oust.length > 0) {
          for (const value of obj.oust) {
            w.uint32(58)
            w.string(value)
          }
        }

        if (obj.head != null) {
          w.uint32(66)
          w.string(obj.head)
        }

        if ((obj.fetching != null && obj.fetching !== false)) {
          w.uint32(72)
          w.bool(obj.fetching)
        }

        if (obj.limit != null) {
          w.uint32(85)
          w.float(obj.limit)
        }

        if ((obj.helped != null && obj.helped !== false)) {
          w.uint32(88)
          w.bool(obj.helped)
        }

        if ((obj.mesh != null && obj.mesh !== false)) {
          w.uint32(96)
          w.bool(obj.mesh)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          type: '',
          blocks: [],
          peers: [],
          starved: false,
          referred: false,
          skip: [],
          oust: [],
          fetching: false,
          helped: false,
          mesh: false
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.type = reader.string()
              break
            }
            case 2: {
              if (opts.limits?.blocks != null && obj.blocks.length === opts.limits.blocks) {
                throw new MaxLengthError('Decode error - repeated field "blocks" had too many elements')
              }

              obj.blocks.push(reader.uint32())
              break
            }
            case 3: {
              if (opts.limits?.peers != null && obj.peers.length === opts.limits.peers) {
                throw new MaxLengthError('Decode error - repeated field "peers" had too many elements')
              }

              obj.peers.push(reader.string())
              break
            }
            case 4: {
              obj.starved = reader.bool()
              break
            }
            case 5: {
              obj.referred = reader.bool()
              break
            }
            case 6: {
              if (opts.limits?.skip != null && obj.skip.length === opts.limits.skip) {
                throw new MaxLengthError('Decode error - repeated field "skip" had too many elements')
              }

              obj.skip.push(reader.string())
              break
            }
            case 7: {
              if (opts.limits?.oust != null && obj.oust.length === opts.limits.oust) {
                throw new MaxLengthError('Decode error - repeated field "oust" had too many elements')
              }

              obj.oust.push(reader.string())
              break
            }
            case 8: {
              obj.head = reader.string()
              break
            }
            case 9: {
              obj.fetching = reader.bool()
              break
            }
            case 10: {
              obj.limit = reader.float()
              break
            }
            case 11: {
              obj.helped = reader.bool()
              break
            }
            case 12: {
              obj.mesh = reader.bool()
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
          peers: 0,
          skip: 0,
          oust: 0
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              yield {
                field: `${prefix}.type`,
                value: reader.string()
              }
              break
            }
            case 2: {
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
            case 3: {
              if (opts.limits?.peers != null && obj.peers === opts.limits.peers) {
                throw new MaxLengthError('Streaming decode error - repeated field "peers" had too many elements')
              }

              yield {
                field: `${prefix}.peers[]`,
                index: obj.peers,
                value: reader.string()
              }

              obj.peers++

              break
            }
            case 4: {
              yield {
                field: `${prefix}.starved`,
                value: reader.bool()
              }
              break
            }
            case 5: {
              yield {
                field: `${prefix}.referred`,
                value: reader.bool()
              }
              break
            }
            case 6: {
              if (opts.limits?.skip != null && obj.skip === opts.limits.skip) {
                throw new MaxLengthError('Streaming decode error - repeated field "skip" had too many elements')
              }

              yield {
                field: `${prefix}.skip[]`,
                index: obj.skip,
                value: reader.string()
              }

              obj.skip++

              break
            }
            case 7: {
              if (opts.limits?.oust != null && obj.oust === opts.limits.oust) {
                throw new MaxLengthError('Streaming decode error - repeated field "oust" had too many elements')
              }

              yield {
                field: `${prefix}.oust[]`,
                index: obj.oust,
                value: reader.string()
              }

              obj.oust++

              break
            }
            case 8: {
              yield {
                field: `${prefix}.head`,
                value: reader.string()
              }
              break
            }
            case 9: {
              yield {
                field: `${prefix}.fetching`,
                value: reader.bool()
              }
              break
            }
            case 10: {
              yield {
                field: `${prefix}.limit`,
                value: reader.float()
              }
              break
            }
            case 11: {
              yield {
                field: `${prefix}.helped`,
                value: reader.bool()
              }
              break
            }
            case 12: {
              yield {
                field: `${prefix}.mesh`,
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

  export interface ControlTypeFieldEvent {
    field: '$.type'
    value: string
  }

  export interface ControlBlocksFieldEvent {
    field: '$.blocks[]'
    index: number
    value: number
  }

  export interface ControlPeersFieldEvent {
    field: '$.peers[]'
    index: number
    value: string
  }

  export interface ControlStarvedFieldEvent {
    field: '$.starved'
    value: boolean
  }

  export interface ControlReferredFieldEvent {
    field: '$.referred'
    value: boolean
  }

  export interface ControlSkipFieldEvent {
    field: '$.skip[]'
    index: number
    value: string
  }

  export interface ControlOustFieldEvent {
    field: '$.oust[]'
    index: number
    value: string
  }

  export interface ControlHeadFieldEvent {
    field: '$.head'
    value: string
  }

  export interface ControlFetchingFieldEvent {
    field: '$.fetching'
    value: boolean
  }

  export interface ControlLimitFieldEvent {
    field: '$.limit'
    value: number
  }

  export interface ControlHelpedFieldEvent {
    field: '$.helped'
    value: boolean
  }

  export interface ControlMeshFieldEvent {
    field: '$.mesh'
    value: boolean
  }

  export function encode (obj: Partial<Control>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, Control.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Control>): Control {
    return decodeMessage(buf, Control.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Control>): Generator<ControlTypeFieldEvent | ControlBlocksFieldEvent | ControlPeersFieldEvent | ControlStarvedFieldEvent | ControlReferredFieldEvent | ControlSkipFieldEvent | ControlOustFieldEvent | ControlHeadFieldEvent | ControlFetchingFieldEvent | ControlLimitFieldEvent | ControlHelpedFieldEvent | ControlMeshFieldEvent> {
    return streamMessage(buf, Control.codec(), opts)
  }
}
