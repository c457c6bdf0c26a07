import { createHash } from 'node:crypto'
import { BcastdError } from '../base/errors.ts'

/** What a publisher says that one file's content is. A stream that ends early cannot be told from a whole one otherwise. */
export interface Expected {
  size?: number
  /** Of the whole file, in lower-case hex, as `sha256sum` prints it. */
  sha256?: string
}

export function checkSize(found: number, { size }: Expected): void {
  if (size !== undefined && found !== size) throw unexpected(`has ${inBytes(found)}, not ${inBytes(size)}`)
}

/** Passes the chunks on, and fails in place of ending unless they were what is expected. */
export async function* verified(chunks: AsyncIterable<Uint8Array>, expected: Expected): AsyncGenerator<Uint8Array> {
  const { size = Infinity, sha256 } = expected
  const hash = sha256 === undefined ? undefined : createHash('sha256')
  let passed = 0
  for await (const chunk of chunks) {
    if ((passed += chunk.length) > size) throw unexpected(`has more than ${inBytes(size)}`)
    hash?.update(chunk)
    yield chunk
  }
  checkSize(passed, expected)
  const found = hash?.digest('hex')
  if (found !== sha256) throw unexpected(`has the SHA-256 ${found}, not ${sha256}`)
}

const inBytes = (count: number): string => `${count} ${count === 1 ? 'byte' : 'bytes'}`

const unexpected = (fault: string): BcastdError =>
  new BcastdError('content', `the content ${fault}, so nothing was published: check what produced it`)
