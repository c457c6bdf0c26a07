import { sample } from '../support/samples.ts'

export type Dtype = 'I8' | 'BF16' | 'F32'
export const WIDTHS = { I8: 1, BF16: 2, F32: 4 }

/** Roughly normal, with a spread of 1, and the same for the same seed. */
function normals(count: number, seed: string): Float32Array {
  const dice = sample(4 * count, seed)
  const values = new Float32Array(count)
  for (let at = 0; at < count; at++)
    values[at] = (dice[4 * at] + dice[4 * at + 1] + dice[4 * at + 2] + dice[4 * at + 3] - 510) / 148 + (at % 997) / 2e5
  return values
}

/** A layer's weights, rounded as a trainer's are. `drift` moves each by about that share of their spread first. */
export function weights(dtype: Dtype, count: number, seed: string, drift = 0): Buffer {
  const moves = normals(count, `moves of ${seed}`)
  const values = normals(count, seed).map((value, at) => 0.02 * (value + drift * moves[at]))
  if (dtype === 'F32') return Buffer.from(values.buffer)
  if (dtype === 'I8') return Buffer.from(Int8Array.from(values, (value) => Math.round(1500 * value)).buffer)
  return Buffer.from(Uint16Array.from(new Uint32Array(values.buffer), (bits) => (bits + 0x8000) >>> 16).buffer)
}

/** The same bytes, but with about one element in a hundred a little larger. */
export function stepped(bytes: Buffer, dtype: Dtype, seed = 'step'): Buffer {
  const next = Buffer.from(bytes)
  const dice = sample(bytes.length / WIDTHS[dtype], seed)
  for (let element = 0; element < dice.length; element++) if (dice[element] < 3) next[element * WIDTHS[dtype]]++
  return next
}

export function withHeader(header: unknown, data: Buffer): Buffer {
  const text = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header))
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer), text, data])
}

export interface NamedTensor {
  name: string
  dtype: Dtype
  bytes: Buffer
}

export function safetensors(tensors: NamedTensor[], metadata: Record<string, string> = {}): Buffer {
  const header: Record<string, unknown> = { __metadata__: metadata }
  let end = 0
  for (const { name, dtype, bytes } of tensors)
    header[name] = { dtype, shape: [bytes.length / WIDTHS[dtype]], data_offsets: [end, (end += bytes.length)] }
  return withHeader(header, Buffer.concat(tensors.map(({ bytes }) => bytes)))
}
