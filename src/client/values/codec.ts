import { constants } from 'node:buffer'
import { BcastdError, messageOf } from '../../base/errors.ts'
import { deserialize, serialize } from './structured.ts'

export function encodeValue(value: unknown, encoding: string): Uint8Array {
  if (encoding !== 'v8' && encoding !== 'json') {
    throw new BcastdError('usage', `${JSON.stringify(encoding)} is not an encoding: use v8 or json`)
  }
  try {
    return encoding === 'v8' ? serialize(value) : encodeJson(value)
  } catch (cause) {
    if (cause instanceof BcastdError) throw cause
    const reason = messageOf(cause)
    if (/could not be cloned|host object/.test(reason)) throw notData(cause)
    throw new BcastdError('usage', `this value cannot be encoded as ${encoding}: ${reason.split('\n')[0]}`, { cause })
  }
}

export function decodeValue(bytes: Uint8Array, encoding: string): unknown {
  try {
    if (encoding === 'v8') return deserialize(bytes)
    if (encoding === 'json') return JSON.parse(new TextDecoder().decode(bytes))
  } catch (cause) {
    const message = `Node ${process.version} cannot decode this ${encoding} value: ${messageOf(cause).split('\n')[0]}`
    throw new BcastdError('invalid', message, { cause })
  }
  throw new BcastdError('invalid', `this value has the unknown encoding ${JSON.stringify(encoding)}: use bytes()`)
}

/** Node decodes only as many bytes as a string may have characters, and one character can take three. */
function encodeJson(value: unknown): Buffer {
  const bytes = Buffer.from(JSON.stringify(value, refuseLosses))
  if (bytes.length <= constants.MAX_STRING_LENGTH) return bytes
  throw new RangeError('it takes 512 MiB or more, so it must go as v8 or in parts')
}

const notData = (cause?: unknown): BcastdError =>
  new BcastdError(
    'usage',
    'only data can be broadcast: a function, a socket or another live object must be created on each worker',
    { cause },
  )

/** JSON would drop these, or turn them into `{}`, without a word. */
function refuseLosses(key: string, value: unknown): unknown {
  if (typeof value === 'function' || typeof value === 'symbol') throw notData()
  if (value instanceof Map || value instanceof Set || value instanceof ArrayBuffer || ArrayBuffer.isView(value)) {
    throw new BcastdError('usage', `JSON cannot carry a ${value.constructor.name}: convert it, or use the v8 encoding`)
  }
  if (value === undefined && key === '') throw new BcastdError('usage', 'JSON cannot carry undefined: use null')
  return value
}
