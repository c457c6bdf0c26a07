import type { PlacedFile } from '../content/layout.ts'
import { MIB } from '../content/limits.ts'
import type { Reader } from './version.ts'

const LENGTH_SIZE = 8
/** Room for some 100,000 tensors in one file. */
const MAX_HEADER_SIZE = 16 * MIB

export interface Tensor {
  name: string
  dtype: string
  /** Of its first byte, in the version's layout. */
  address: number
  size: number
}

/** The tensors that have bytes, by rising address. A file whose header is malformed or lies has none. */
export function tensorsOf(version: Reader, { entry, address }: PlacedFile): Tensor[] {
  const start = Buffer.alloc(LENGTH_SIZE + 1)
  version.read(address, start)
  const headerSize = Number(start.readBigUInt64LE())
  const dataSize = entry.size - LENGTH_SIZE - headerSize
  if (headerSize > MAX_HEADER_SIZE || dataSize < 0 || start.toString('latin1', LENGTH_SIZE) !== '{') return []

  const header = Buffer.allocUnsafe(headerSize)
  version.read(address + LENGTH_SIZE, header)
  const dataAddress = address + LENGTH_SIZE + headerSize
  const tensors: Tensor[] = []
  for (const [name, fields] of Object.entries(parseObject(header))) {
    if (name === '__metadata__') continue
    const tensor = checkTensor(fields)
    if (!tensor) return []
    if (tensor.size > 0)
      tensors.push({ name, dtype: tensor.dtype, address: dataAddress + tensor.offset, size: tensor.size })
  }
  tensors.sort((a, b) => a.address - b.address)
  return fillExactly(tensors, dataAddress, dataSize) ? tensors : []
}

function parseObject(text: Buffer): object {
  try {
    return JSON.parse(text.toString()) as object
  } catch {
    return {}
  }
}

const areCounts = (list: unknown): list is number[] =>
  Array.isArray(list) && list.every((count) => Number.isSafeInteger(count) && count >= 0)

function checkTensor(fields: unknown): { dtype: string; offset: number; size: number } | undefined {
  const { dtype, shape, data_offsets: offsets } = (fields ?? {}) as Record<string, unknown>
  if (typeof dtype !== 'string' || !areCounts(shape) || !areCounts(offsets) || offsets.length !== 2) return undefined
  const [offset, size] = [offsets[0]!, offsets[1]! - offsets[0]!]
  // Every type but BOOL has its bits in its name: BF16, F8_E4M3, U32.
  const bits = dtype === 'BOOL' ? 8 : Number(/^[A-Z]{1,2}(\d+)/.exec(dtype)?.[1])
  return shape.reduce((product, count) => product * count, bits) === size * 8 ? { dtype, offset, size } : undefined
}

/** The format allows no gap, no overlap and nothing after the last tensor. */
function fillExactly(tensors: Tensor[], start: number, size: number): boolean {
  let end = start
  for (const tensor of tensors) {
    if (tensor.address !== end) return false
    end += tensor.size
  }
  return end === start + size
}
