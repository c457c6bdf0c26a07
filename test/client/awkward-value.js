/** A value with everything that has an encoding of its own. Plain JavaScript, so that any Node can load it. */
export function awkwardValue() {
  const shared = { once: true }
  const error = new RangeError('outer', { cause: new Error('inner', { cause: shared }) })
  error.stack = 'RangeError: outer\n    at job'
  error.cause.stack = 'Error: inner\n    at step'
  const value = {
    map: new Map([[shared, new Set([1n << 70n, -0, NaN, undefined, shared])]]),
    date: new Date(1e12),
    pattern: /a+/giu,
    text: ['latin é', 'wide 表', 'lone \uD800'],
    sparse: Object.assign([], { 5: 'five' }),
    views: [Uint8Array.of(1), Float64Array.of(Math.PI, -1), BigInt64Array.of(-5n), Int16Array.of(1, 2, 3).subarray(1)],
    raw: [Buffer.from('buffer'), Uint8Array.of(7, 8).buffer, new DataView(new ArrayBuffer(3))],
    error,
  }
  value.self = value
  return value
}
