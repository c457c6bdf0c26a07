import { types } from 'node:util'

/** V8 reads by recursion, and needs more stack for it than for writing. A main thread has enough for about 1,600. */
const MAX_DEPTH = 1200

export interface Inspection {
  errorsWithCause: Set<Error>
  /** In typed arrays and buffers. */
  binaryBytes: number
}

/** Goes through values in the order of V8's serializer. Throws for what that would write, but nothing could read. */
export function inspectValue(...values: unknown[]): Inspection {
  const inspection: Inspection = { errorsWithCause: new Set(), binaryBytes: 0 }
  const seen = new Set<object>()

  function visit(value: unknown, depth: number, parent?: object): void {
    if (typeof value !== 'object' || value === null || seen.has(value)) return
    if (depth > MAX_DEPTH) throw new RangeError(`it is nested more than ${MAX_DEPTH} deep, so it must be flattened`)
    // Only now, since an object with none below it is on no cycle, and a table has millions of those.
    if (parent) seen.add(parent)
    const below = depth + 1
    if (value.constructor === Object) {
      // The rows of a table, visited without an array for each.
      for (const key in value) visit((value as Record<string, unknown>)[key], below, value)
    } else if (types.isNativeError(value)) {
      if (Object.hasOwn(value, 'cause')) inspection.errorsWithCause.add(value)
      visit(value.cause, below, value)
    } else if (types.isMap(value) || types.isSet(value)) {
      // Several times faster than an iterator.
      value.forEach((child: unknown, key: unknown) => {
        if (key !== child) visit(key, below, value)
        visit(child, below, value)
      })
    } else if (ArrayBuffer.isView(value) || types.isArrayBuffer(value)) {
      seen.add(value)
      inspection.binaryBytes += value.byteLength
    } else if (Reflect.get(value, Symbol.toStringTag) === 'WebAssembly.Module') {
      throw new TypeError('it holds a WebAssembly.Module, whose bytes must go in its place')
    } else {
      for (const child of Object.values(value)) visit(child, below, value)
    }
  }

  for (const value of values) visit(value, 0)
  return inspection
}
