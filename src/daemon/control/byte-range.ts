import type { Range } from '../../base/range-set.ts'

/** What a Range header asks of a file. Anything but one range of bytes is ignored, as HTTP allows. */
export function parseByteRange(header: string | undefined, size: number): Range | 'unsatisfiable' | undefined {
  const [, first = '', last = ''] = /^bytes=(\d*)-(\d*)$/i.exec(header ?? '') ?? []
  if (first === '' && last === '') return undefined
  if (first !== '' && last !== '' && Number(last) < Number(first)) return undefined
  // The end of an empty file is all of it, which no Content-Range can say.
  if (first === '' && size === 0 && Number(last) > 0) return undefined
  const start = first === '' ? Math.max(0, size - Number(last)) : Number(first)
  const end = first === '' || last === '' ? size : Math.min(size, Number(last) + 1)
  return start < end ? [start, end] : 'unsatisfiable'
}
