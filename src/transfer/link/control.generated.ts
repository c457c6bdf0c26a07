import { decodeMessage, encodeMessage, MaxLengthError, message, streamMessage } from 'protons-runtime'
import { alloc as uint8ArrayAlloc } from 'uint8arrays/alloc'
import type { Codec, DecodeOptions } from 'protons-runtime'
import type { Uint8ArrayList } from 'uint8arraylist'

export interface Control {
  type: string
  channel: number
  id: string
  firstBlock?: number
  message: Uint8Array<ArrayBuffer>
  peers: Referral[]
  blocks: number[]
  withHashes: number[]
  urgent: boolean
  laneSet: number
  threads: number
  invitations: Invitation[]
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

        if ((obj.channel != null && obj.channel !== 0)) {
          w.uint32(16)
          w.uint32(obj.channel)
        }

        if ((obj.id != null && obj.id !== '')) {
          w.uint32(26)
          w.string(obj.id)
        }

        if (obj.firstBlock != null) {
          w.uint32(32)
          w.uint32(obj.firstBlock)
        }

        if ((obj.message != null && obj.message.byteLength > 0)) {
          w.uint32(42)
          w.bytes(obj.message)
        }

        if (obj.peers != null && obj.peers.length > 0) {
          for (const value of obj.peers) {
            w.uint32(50)
            Referral.codec().encode(value, w)
          }
        }

        if (obj.blocks != null && obj.blocks.length > 0) {
          for (const value of obj.blocks) {
            w.uint32(56)
            w.uint32(value)
          }
        }

        if (obj.withHashes != null && obj.withHashes.length > 0) {
          for (const value of obj.withHashes) {
            w.uint32(64)
            w.uint32(value)
          }
        }

        if ((obj.urgent != null && obj.urgent !== false)) {
          w.uint32(72)
          w.bool(obj.urgent)
        }

        if ((obj.laneSet != null && obj.laneSet !== 0)) {
          w.uint32(80)
          w.uint32(obj.laneSet)
        }

        if ((obj.threads != null && obj.threads !== 0)) {
          w.uint32(88)
          w.uint32(obj.threads)
        }

        if (obj.invitations != null && obj.invitations.length > 0) {
          for (const value of obj.invitations) {
            w.uint32(98)
            Invitation.codec().encode(value, w)
          }
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          type: '',
          channel: 0,
          id: '',
          message: uint8ArrayAlloc(0),
          peers: [],
          blocks: [],
          withHashes: [],
          urgent: false,
          laneSet: 0,
          threads: 0,
          invitations: []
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
              obj.channel = reader.uint32()
              break
            }
            case 3: {
              obj.id = reader.string()
              break
            }
            case 4: {
              obj.firstBlock = reader.uint32()
              break
            }
            case 5: {
              obj.message = reader.bytes()
              break
            }
            case 6: {
              if (opts.limits?.peers != null && obj.peers.length === opts.limits.peers) {
                throw new MaxLengthError('Decode error - repeated field "peers" had too many elements')
              }

              obj.peers.push(Referral.codec().decode(reader, reader.uint32(), {
                limits: opts.limits?.peers$
              }))
              break
            }
            case 7: {
              if (opts.limits?.blocks != null && obj.blocks.length === opts.limits.blocks) {
                throw new MaxLengthError('Decode error - repeated field "blocks" had too many elements')
              }

              obj.blocks.push(reader.uint32())
              break
            }
            case 8: {
              if (opts.limits?.withHashes != null && obj.withHashes.length === opts.limits.withHashes) {
                throw new MaxLengthError('Decode error - repeated field "withHashes" had too many elements')
              }

              obj.withHashes.push(reader.uint32())
              break
            }
            case 9: {
              obj.urgent = reader.bool()
              break
            }
            case 10: {
              obj.laneSet = reader.uint32()
              break
            }
            case 11: {
              obj.threads = reader.uint32()
              break
            }
            case 12: {
              if (opts.limits?.invitations != null && obj.invitations.length === opts.limits.invitations) {
                throw new MaxLengthError('Decode error - repeated field "invitations" had too many elements')
              }

              obj.invitations.push(Invitation.codec().decode(reader, reader.uint32(), {
                limits: opts.limits?.invitations$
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
          peers: 0,
          blocks: 0,
          withHashes: 0,
          invitations: 0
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
              yield {
                field: `${prefix}.channel`,
                value: reader.uint32()
              }
              break
            }
            case 3: {
              yield {
                field: `${prefix}.id`,
                value: reader.string()
              }
              break
            }
            case 4: {
              yield {
                field: `${prefix}.firstBlock`,
                value: reader.uint32()
              }
              break
            }
            case 5: {
              yield {
                field: `${prefix}.message`,
                value: reader.bytes()
              }
              break
            }
            case 6: {
              if (opts.limits?.peers != null && obj.peers === opts.limits.peers) {
                throw new MaxLengthError('Streaming decode error - repeated field "peers" had too many elements')
              }

              for (const evt of Referral.codec().stream(reader, reader.uint32(), `${prefix}.peers[]`, {
                limits: opts.limits?.peers$
              })) {
                yield {
                  ...evt,
                  index: obj.peers
                }
              }

              obj.peers++

              break
            }
            case 7: {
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
            case 8: {
              if (opts.limits?.withHashes != null && obj.withHashes === opts.limits.withHashes) {
                throw new MaxLengthError('Streaming decode error - repeated field "withHashes" had too many elements')
              }

              yield {
                field: `${prefix}.withHashes[]`,
                index: obj.withHashes,
                value: reader.uint32()
              }

              obj.withHashes++

              break
            }
            case 9: {
              yield {
                field: `${prefix}.urgent`,
                value: reader.bool()
              }
              break
            }
            case 10: {
              yield {
                field: `${prefix}.laneSet`,
                value: reader.uint32()
              }
              break
            }
            case 11: {
              yield {
                field: `${prefix}.threads`,
                value: reader.uint32()
              }
              break
            }
            case 12: {
              if (opts.limits?.invitations != null && obj.invitations === opts.limits.invitations) {
                throw new MaxLengthError('Streaming decode error - repeated field "invitations" had too many elements')
              }

              for (const evt of Invitation.codec().stream(reader, reader.uint32(), `${prefix}.invitations[]`, {
                limits: opts.limits?.invitations$
              })) {
                yield {
                  ...evt,
                  index: obj.invitations
                }
              }

              obj.invitations++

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

  export interface ControlChannelFieldEvent {
    field: '$.channel'
    value: number
  }

  export interface ControlIdFieldEvent {
    field: '$.id'
    value: string
  }

  export interface ControlFirstBlockFieldEvent {
    field: '$.firstBlock'
    value: number
  }

  export interface ControlMessageFieldEvent {
    field: '$.message'
    value: Uint8Array<ArrayBuffer>
  }

  export interface ControlPeersIdFieldEvent {
    field: '$.peers[].id'
    value: string
    index: number
  }

  export interface ControlPeersAddressesFieldEvent {
    field: '$.peers[].addresses[]'
    index: number
    value: string
  }

  export interface ControlPeersZoneFieldEvent {
    field: '$.peers[].zone'
    value: string
    index: number
  }

  export interface ControlBlocksFieldEvent {
    field: '$.blocks[]'
    index: number
    value: number
  }

  export interface ControlWithHashesFieldEvent {
    field: '$.withHashes[]'
    index: number
    value: number
  }

  export interface ControlUrgentFieldEvent {
    field: '$.urgent'
    value: boolean
  }

  export interface ControlLaneSetFieldEvent {
    field: '$.laneSet'
    value: number
  }

  export interface ControlThreadsFieldEvent {
    field: '$.threads'
    value: number
  }

  export interface ControlInvitationsPortFieldEvent {
    field: '$.invitations[].port'
    value: number
    index: number
  }

  export interface ControlInvitationsIdFieldEvent {
    field: '$.invitations[].id'
    value: string
    index: number
  }

  export interface ControlInvitationsKeyFieldEvent {
    field: '$.invitations[].key'
    value: Uint8Array<ArrayBuffer>
    index: number
  }

  export function encode (obj: Partial<Control>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, Control.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Control>): Control {
    return decodeMessage(buf, Control.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Control>): Generator<ControlTypeFieldEvent | ControlChannelFieldEvent | ControlIdFieldEvent | ControlFirstBlockFieldEvent | ControlMessageFieldEvent | ControlPeersIdFieldEvent | ControlPeersAddressesFieldEvent | ControlPeersZoneFieldEvent | ControlBlocksFieldEvent | ControlWithHashesFieldEvent | ControlUrgentFieldEvent | ControlLaneSetFieldEvent | ControlThreadsFieldEvent | ControlInvitationsPortFieldEvent | ControlInvitationsIdFieldEvent | ControlInvitationsKeyFieldEvent> {
    return streamMessage(buf, Control.codec(), opts)
  }
}

export interface Referral {
  id: string
  addresses: string[]
  zone?: string
}

export namespace Referral {
  let _codec: Codec<Referral>

  export const codec = (): Codec<Referral> => {
    if (_codec == null) {
      _codec = message<Referral>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.id != null && obj.id !== '')) {
          w.uint32(10)
          w.string(obj.id)
        }

        if (obj.addresses != null && obj.addresses.length > 0) {
          for (const value of obj.addresses) {
            w.uint32(18)
            w.string(value)
          }
        }

        if (obj.zone != null) {
          w.uint32(26)
          w.string(obj.zone)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          id: '',
          addresses: []
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.id = reader.string()
              break
            }
            case 2: {
              if (opts.limits?.addresses != null && obj.addresses.length === opts.limits.addresses) {
                throw new MaxLengthError('Decode error - repeated field "addresses" had too many elements')
              }

              obj.addresses.push(reader.string())
              break
            }
            case 3: {
              obj.zone = reader.string()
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
          addresses: 0
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              yield {
                field: `${prefix}.id`,
                value: reader.string()
              }
              break
            }
            case 2: {
              if (opts.limits?.addresses != null && obj.addresses === opts.limits.addresses) {
                throw new MaxLengthError('Streaming decode error - repeated field "addresses" had too many elements')
              }

              yield {
                field: `${prefix}.addresses[]`,
                index: obj.addresses,
                value: reader.string()
              }

              obj.addresses++

              break
            }
            case 3: {
              yield {
                field: `${prefix}.zone`,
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

  export interface ReferralIdFieldEvent {
    field: '$.id'
    value: string
  }

  export interface ReferralAddressesFieldEvent {
    field: '$.addresses[]'
    index: number
    value: string
  }

  export interface ReferralZoneFieldEvent {
    field: '$.zone'
    value: string
  }

  export function encode (obj: Partial<Referral>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, Referral.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Referral>): Referral {
    return decodeMessage(buf, Referral.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Referral>): Generator<ReferralIdFieldEvent | ReferralAddressesFieldEvent | ReferralZoneFieldEvent> {
    return streamMessage(buf, Referral.codec(), opts)
  }
}

export interface Invitation {
  port: number
  id: string
  key: Uint8Array<ArrayBuffer>
}

export namespace Invitation {
  let _codec: Codec<Invitation>

  export const codec = (): Codec<Invitation> => {
    if (_codec == null) {
      _codec = message<Invitation>((obj, w, opts = {}) => {
        if (opts.lengthDelimited !== false) {
          w.fork()
        }

        if ((obj.port != null && obj.port !== 0)) {
          w.uint32(8)
          w.uint32(obj.port)
        }

        if ((obj.id != null && obj.id !== '')) {
          w.uint32(18)
          w.string(obj.id)
        }

        if ((obj.key != null && obj.key.byteLength > 0)) {
          w.uint32(26)
          w.bytes(obj.key)
        }

        if (opts.lengthDelimited !== false) {
          w.ldelim()
        }
      }, (reader, length, opts = {}) => {
        const obj: any = {
          port: 0,
          id: '',
          key: uint8ArrayAlloc(0)
        }

        const end = length == null ? reader.len : reader.pos + length

        while (reader.pos < end) {
          const tag = reader.uint32()

          switch (tag >>> 3) {
            case 1: {
              obj.port = reader.uint32()
              break
            }
            case 2: {
              obj.id = reader.string()
              break
            }
            case 3: {
              obj.key = reader.bytes()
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
                field: `${prefix}.port`,
                value: reader.uint32()
              }
              break
            }
            case 2: {
              yield {
                field: `${prefix}.id`,
                value: reader.string()
              }
              break
            }
            case 3: {
              yield {
                field: `${prefix}.key`,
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

  export interface InvitationPortFieldEvent {
    field: '$.port'
    value: number
  }

  export interface InvitationIdFieldEvent {
    field: '$.id'
    value: string
  }

  export interface InvitationKeyFieldEvent {
    field: '$.key'
    value: Uint8Array<ArrayBuffer>
  }

  export function encode (obj: Partial<Invitation>): Uint8Array<ArrayBuffer> {
    return encodeMessage(obj, Invitation.codec())
  }

  export function decode (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Invitation>): Invitation {
    return decodeMessage(buf, Invitation.codec(), opts)
  }

  export function stream (buf: Uint8Array | Uint8ArrayList, opts?: DecodeOptions<Invitation>): Generator<InvitationPortFieldEvent | InvitationIdFieldEvent | InvitationKeyFieldEvent> {
    return streamMessage(buf, Invitation.codec(), opts)
  }
}
