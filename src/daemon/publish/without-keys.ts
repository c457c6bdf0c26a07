import { BcastdError } from '../../base/errors.ts'
import { type KeyDetector, MAX_KEY_FILE_SIZE } from '../../settings/key-detector.ts'

/** Passes an upload on, and fails in place of ending if it was a copy of the secret or of a node's key. */
export async function* withoutKeys(chunks: AsyncIterable<Uint8Array>, keys: KeyDetector): AsyncGenerator<Uint8Array> {
  const start: Uint8Array[] = []
  let size = 0
  for await (const chunk of chunks) {
    if ((size += chunk.length) <= MAX_KEY_FILE_SIZE) start.push(chunk)
    yield chunk
  }
  if (size <= MAX_KEY_FILE_SIZE && keys.detects(Buffer.concat(start))) {
    const problem = "the content holds the cluster's secret or a node's key, which are never published"
    throw new BcastdError('content', `${problem}: take that out`)
  }
}
