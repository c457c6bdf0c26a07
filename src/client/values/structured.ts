// V8's structured clone format, kept readable between Node versions.
import { DefaultSerializer, Deserializer } from 'node:v8'
import { GIB } from '../../content/limits.ts'
import { inspectValue } from './inspect.ts'

/** Node's reader keeps its position, and the length of a typed array, in 32 bits. */
const MAX_SIZE = 4 * GIB - 1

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
  const { errorsWithCause, binaryBytes } = inspectValue(value)
  checkSize(binaryBytes)
  const bytes = write(value)
  if (errorsWithCause.size === 0) return bytes
  const copy = new Reader(bytes).begin()
  const causes = [...inspectValue(copy).errorsWithCause].map((error): Cause => [error, error.cause])
  for (const [error] of causes) delete error.cause
  // Without the causes, objects are reached by other ways, which may be deeper.
  inspectValue(copy, causes)
  return write(copy, causes)
}

export function deserialize(bytes: Uint8Array): unknown {
  checkSize(bytes.length)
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
  const bytes = serializer.releaseBuffer()
  checkSize(bytes.length)
  return bytes
}

function checkSize(size: number): void {
  if (size > MAX_SIZE) throw new RangeError('it takes 4 GiB or more, so it must go as plain bytes or in parts')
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
