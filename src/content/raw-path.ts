import { MAX_NAME_BYTES } from './limits.ts'

/**
 * A path as the filesystem has it: one character per byte, `/` between names.
 * File names need not be UTF-8, and must arrive byte for byte.
 */
export type RawPath = string & { readonly rawPath?: true }

export const rawFromBytes = (bytes: Uint8Array): RawPath =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1')
export const rawToBytes = (path: RawPath): Buffer<ArrayBuffer> => Buffer.from(path, 'latin1')
export const rawFromText = (text: string): RawPath => rawFromBytes(Buffer.from(text))
/** For showing and matching only: bytes that are not UTF-8 are lost. */
export const rawToText = (path: RawPath): string => rawToBytes(path).toString()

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
