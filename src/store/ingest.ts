import { type FileHandle, open } from 'node:fs/promises'
import { BcastdError } from '../base/errors.ts'
import type { Threads } from '../blocks/threads.ts'
import { Flusher } from '../content/flusher.ts'
import { folderPaths } from '../content/folder.ts'
import { MIB } from '../content/limits.ts'
import { isPlainName, type RawPath, rawToBytes, rawToText } from '../content/raw-path.ts'
import { DraftHasher } from './draft-hasher.ts'
import type { Draft } from './draft.ts'

export interface IngestOptions {
  kind: 'file' | 'value'
  name: RawPath
  encoding: string
  pieceSize: number
  /** When it is known, a body that will not fit is refused before it is read. */
  size?: number
}

interface Batch {
  chunks: Uint8Array[]
  size: number
}

/** What goes into one write. A system call takes no more chunks. */
const BATCH = { bytes: 2 * MIB, chunks: 1024 }

/** Fills a draft from one stream of bytes, whose chunks must not change afterwards. */
export async function fillDraft(
  { draft, threads }: { draft: Draft; threads: Threads },
  body: AsyncIterable<Uint8Array>,
  options: IngestOptions,
): Promise<void> {
  const { kind, name, encoding, pieceSize } = options
  if (!isPlainName(name)) throw new BcastdError('usage', `${JSON.stringify(rawToText(name))} is not a plain file name`)
  const dataPath = rawToBytes(folderPaths(draft.folder).root(name))
  await using data = await open(dataPath, 'wx')
  const hasher = new DraftHasher({ threads, draft }, { kind, name, encoding, pieceSize })
  const flusher = new Flusher()

  const write = async ({ chunks, size }: Batch) => {
    const end = draft.writtenBytes + size
    if (end > draft.size) await draft.reserve(end)
    await append(data, chunks, size)
    draft.writtenBytes = end
    flusher.wrote(dataPath, size)
    await hasher.advance(end)
  }

  // The thread pool writes each batch while the next one arrives.
  let writing = Promise.resolve()
  try {
    for await (const batch of inBatches(body)) {
      await writing
      writing = write(batch)
      writing.catch(() => {})
    }
  } finally {
    await writing
  }
  await hasher.finish(draft.writtenBytes)
  await flusher.finish()
}

async function* inBatches(body: AsyncIterable<Uint8Array>): AsyncIterable<Batch> {
  let batch: Batch = { chunks: [], size: 0 }
  for await (const chunk of body) {
    batch.size += chunk.length
    if (batch.chunks.push(chunk) < BATCH.chunks && batch.size < BATCH.bytes) continue
    yield batch
    batch = { chunks: [], size: 0 }
  }
  if (batch.size > 0) yield batch
}

async function append(file: FileHandle, chunks: Uint8Array[], size: number): Promise<void> {
  const { bytesWritten } = await file.writev(chunks)
  // A full disk cuts a write short, and only the next one says why.
  if (bytesWritten < size) await file.writeFile(Buffer.concat(chunks).subarray(bytesWritten))
}
