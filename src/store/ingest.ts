import { type FileHandle, open, writeFile } from 'node:fs/promises'
import { BcastdError } from '../base/errors.ts'
import { Flusher } from '../content/flusher.ts'
import { folderPaths, storedMode } from '../content/folder.ts'
import { MIB } from '../content/limits.ts'
import { encodeManifest } from '../content/manifest-codec.ts'
import { PieceHasher } from '../content/piece-hasher.ts'
import { isPlainName, type RawPath, rawToBytes, rawToText } from '../content/raw-path.ts'
import type { Draft } from './draft.ts'

export interface IngestOptions {
  kind: 'file' | 'value'
  name: RawPath
  encoding: string
  pieceSize: number
  /** When it is known, a body that will not fit is refused before it is read. */
  size?: number
}

/** What goes into one write. A system call takes no more chunks. */
const BATCH = { bytes: 2 * MIB, chunks: 1024 }

/** Fills a draft from one stream of bytes, whose chunks must not change afterwards. */
export async function fillDraft(draft: Draft, body: AsyncIterable<Uint8Array>, options: IngestOptions): Promise<void> {
  const { kind, name, encoding, pieceSize } = options
  if (!isPlainName(name)) throw new BcastdError('usage', `${JSON.stringify(rawToText(name))} is not a plain file name`)
  const paths = folderPaths(draft.folder)
  const dataPath = rawToBytes(paths.root(name))
  await using data = await open(dataPath, 'wx')
  await using hashFile = await open(paths.hashes, 'wx')
  const hasher = new PieceHasher(pieceSize)
  const flusher = new Flusher()

  let written = 0
  const write = async (chunks: Uint8Array[]) => {
    const [end, hashes] = [hasher.size, hasher.takeHashes()]
    if (end > draft.size) await draft.reserve(end)
    await append(data, chunks, end - written)
    await hashFile.writeFile(hashes)
    flusher.wrote(dataPath, end - written)
    written = end
  }

  // The thread pool writes each batch while the next one arrives and is hashed.
  let writing = Promise.resolve()
  try {
    for await (const chunks of hashedBatches(body, hasher)) {
      await writing
      writing = write(chunks)
      writing.catch(() => {})
    }
  } finally {
    await writing
  }
  await flusher.finish()
  await data.chmod(storedMode(false))

  const entries = [{ type: 'file' as const, path: '', size: hasher.size, executable: false }]
  const { pieceIds } = hasher
  await writeFile(paths.manifest, encodeManifest({ kind, name, encoding, pieceSize, entries, pieceIds }))
}

/** The last batch may be empty. */
async function* hashedBatches(body: AsyncIterable<Uint8Array>, hasher: PieceHasher): AsyncIterable<Uint8Array[]> {
  const batch: Uint8Array[] = []
  let start = 0
  for await (const chunk of body) {
    hasher.update(chunk)
    if (batch.push(chunk) < BATCH.chunks && hasher.size - start < BATCH.bytes) continue
    start = hasher.size
    yield batch.splice(0)
  }
  hasher.end()
  yield batch
}

async function append(file: FileHandle, chunks: Uint8Array[], size: number): Promise<void> {
  const { bytesWritten } = await file.writev(chunks)
  // A full disk cuts a write short, and only the next one says why.
  if (bytesWritten < size) await file.writeFile(Buffer.concat(chunks).subarray(bytesWritten))
}
