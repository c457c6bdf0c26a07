import { isUtf8 } from 'node:buffer'
import { MAX_NAME_BYTES } from './limits.ts'

/**
 * A path as the filesystem has it: one character per byte, `/` between names.
 * File names need not be UTF-8, and must arrive byte for byte.
 */
export type RawPath = string & { readonly rawPath?: true }

export const rawFromBytes = (bytes: Uint8Array): RawPath =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1')
export const rawToBytes = (path: RawPath): Buffer<ArrayBuffer> => Buffer.from(path, 'latin1')
/** For showing only: bytes that are not UTF-8 are lost. */
export const rawToText = (path: RawPath): string => rawToBytes(path).toString()

/** In text, a byte that is not UTF-8 is the lone surrogate of this plus its value, as in Python's file names. */
const ESCAPE = 0xdc00
const ESCAPED_BYTE = /([\udc80-\udcff])/u
const SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g

export const rawFromText = (text: string): RawPath =>
  text
    .split(ESCAPED_BYTE)
    .map((part, place) =>
      place % 2 === 0 ? rawFromBytes(Buffer.from(part)) : String.fromCharCode(part.charCodeAt(0) - ESCAPE),
    )
    .join('')

/** Text from which `rawFromText` gives the same bytes back. `fs` cannot take it. */
export const rawToExactText = (path: RawPath): string =>
  path.replace(SEQUENCE, (sequence) => {
    const bytes = rawToBytes(sequence)
    return isUtf8(bytes) ? bytes.toString() : String.fromCharCode(...Array.from(bytes, (byte) => ESCAPE + byte))
  })

/** A path as the API gives it: as text, and also in base64 where the text has lost bytes. */
export function pathFields(path: RawPath): { path: string; pathBytes?: string } {
  const bytes = rawToBytes(path)
  return { path: bytes.toString(), ...(!isUtf8(bytes) && { pathBytes: bytes.toString('base64') }) }
}

/** What to hand to `fs` for `path` below `root`. The empty path is the root itself. */
export const fsPath = (root: RawPath, path: RawPath): Buffer => rawToBytes(path === '' ? root : `${root}/${path}`)

export const parentOf = (path: RawPath): RawPath => path.slice(0, Math.max(0, path.lastIndexOf('/')))

/** Whether `name` can only ever mean one entry of the directory that it is joined to. */
export const isPlainName = (name: RawPath): boolean =>
  name !== '' &&
  name !== '.' &&
  name !== '..' &&
  name.length <= MAX_NAME_BYTES &&
  !name.includes('/') &&
  !name.includes('\0')
