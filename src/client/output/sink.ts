import { createWriteStream } from 'node:fs'
import { pipeline } from 'node:stream/promises'
import { type RawPath, rawToBytes } from '../../content/raw-path.ts'
import type { Download } from './download.ts'

/** Writes one file's bytes into a device or a pipe. */
export async function pour(download: Download, path: RawPath, signal?: AbortSignal): Promise<void> {
  // This process's own output may be a socket, which cannot be opened by its name.
  if (path === '/dev/stdout') await pipeline(download.chunks(), process.stdout, { signal, end: false })
  else await pipeline(download.chunks(), createWriteStream(rawToBytes(path)), { signal })
}
