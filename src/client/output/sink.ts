import { constants, createWriteStream, openSync, statSync } from 'node:fs'
import { Socket } from 'node:net'
import type { Writable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { errnoOf } from '../../base/errors.ts'
import { type RawPath, rawToBytes } from '../../content/raw-path.ts'
import { shown } from '../disk.ts'
import type { GetOptions } from '../options.ts'
import type { StoreReader } from './store-reader.ts'

const POLL_MS = 20
/** A reader that was started together with this command needs no notice. */
const NOTICE_AFTER_POLLS = 25

/** Writes one file's bytes into a device or a pipe. */
export async function pour(reader: StoreReader, path: RawPath, options: GetOptions): Promise<void> {
  const { signal } = options
  // This process's own output may be a socket, which cannot be opened by its name.
  if (path === '/dev/stdout') return pipeline(reader.chunks(), process.stdout, { signal, end: false })
  const isPipe = statSync(rawToBytes(path)).isFIFO()
  const sink = isPipe ? await openPipe(reader, path, options) : createWriteStream(rawToBytes(path))
  await pipeline(reader.chunks(), sink, { signal })
}

/** An open or a write that blocks cannot be aborted, and keeps the process from exiting. So neither may block. */
async function openPipe(reader: StoreReader, path: RawPath, { onNotice }: GetOptions): Promise<Writable> {
  for (let polls = 0; ; polls++) {
    reader.checkOpen()
    try {
      return new Socket({ fd: openSync(rawToBytes(path), constants.O_WRONLY | constants.O_NONBLOCK), readable: false })
    } catch (error) {
      if (errnoOf(error) !== 'ENXIO') throw error
    }
    if (polls === NOTICE_AFTER_POLLS) onNotice?.(`waiting for a program to read ${shown(path)}`)
    await sleep(POLL_MS)
  }
}
