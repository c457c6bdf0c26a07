// V8's structured clone format, kept readable between Node versions.
import { types } from 'node:util'
import { DefaultSerializer, Deserializer } from 'node:v8'

/** By the number that Node writes for each. */
const VIEW_TYPES = [
  'Int8Array',
  'Uint8Array',
  'Uint8ClampedArray',
  'Int16Array',
  'Uint16Array',
  'Int32Array',
  'Uint32Array',
  'Float32Array',
  'Float64Array',
  'DataView',
  'Buffer',
  'BigInt64Array',
  'BigUint64Array',
  'Float16Array',
]

type Cause = [error: Error, cause: unknown]

/**
 * Node 20 writes an error's cause before its stack, and Node 24 refuses that order. So any causes are taken off a copy
 * of the value, and follow it as a second value.
 */
export function serialize(value: unknown): Buffer {
  const bytes = write(value)
  if (errorsWithCause(value).size === 0) return bytes
  const copy = new Reader(bytes).begin()
  const causes = [...errorsWithCause(copy)].map((error): Cause => [error, error.cause])
  for (const [error] of causes) delete error.cause
  return write(copy, causes)
}

export function deserialize(bytes: Uint8Array): unknown {
  const reader = new Reader(bytes)
  const value = reader.begin()
  for (const [error, cause] of reader.causes()) {
    Object.defineProperty(error, 'cause', { value: cause, writable: true, configurable: true })
  }
  return value
}

function write(...values: unknown[]): Buffer {
  const serializer = new DefaultSerializer()
  serializer.writeHeader()
  for (const value of values) serializer.writeValue(value)
  return serializer.releaseBuffer()
}

class Reader extends Deserializer {
  readonly #end: number

  constructor(bytes: Uint8Array) {
    super(bytes)
    this.#end = bytes.byteOffset + bytes.length
  }

  begin(): unknown {
    this.readHeader()
    return this.readValue()
  }

  causes(): Cause[] {
    const position = this.readRawBytes(0).byteOffset
    return position < this.#end ? (this.readValue() as Cause[]) : []
  }

  /** Node's own reader returns views into the encoded bytes, whose `buffer` is not what the publisher had. */
  _readHostObject(): ArrayBufferView {
    const type = VIEW_TYPES[this.readUint32()] ?? 'such typed array'
    const { buffer } = new Uint8Array(this.readRawBytes(this.readUint32()))
    if (type === 'Buffer') return Buffer.from(buffer)
    const View = Reflect.get(globalThis, type) as (new (buffer: ArrayBuffer) => ArrayBufferView) | undefined
    if (!View) throw new Error(`it has no ${type}`)
    return new View(buffer)
  }
}

function errorsWithCause(root: unknown): Set<Error> {
  const errors = new Set<Error>()
  const seen = new Set<object>()
  const ahead: object[] = []
  const visit = (child: unknown) => {
    if (typeof child === 'object' && child !== null) ahead.push(child)
  }
  visit(root)
  for (let parent = ahead.pop(); parent; parent = ahead.pop()) {
    if (seen.has(parent)) continue
    const before = ahead.length
    if (parent.constructor === Object) {
      // The rows of a table, visited without an array for each.
      for (const key in parent) visit((parent as Record<string, unknown>)[key])
    } else if (types.isNativeError(parent)) {
      if (Object.hasOwn(parent, 'cause')) errors.add(parent)
      visit(parent.cause)
    } else if (parent instanceof Map || parent instanceof Set) {
      // Several times faster than an iterator.
      parent.forEach((child: unknown, key: unknown) => {
        visit(child)
        if (key !== child) visit(key)
      })
    } else if (!ArrayBuffer.isView(parent)) {
      for (const child of Object.values(parent)) visit(child)
    }
    // An object with none below it is on no cycle, and a table has millions of those.
    if (ahead.length > before) seen.add(parent)
  }
  return errors
}
