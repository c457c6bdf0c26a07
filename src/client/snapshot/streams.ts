// The paths that are published as a stream of bytes: standard input and pipes.
import { constants, createReadStream, fstatSync, openSync, statSync } from 'node:fs'
import { Socket } from 'node:net'
import { basename } from 'node:path'
import { isatty } from 'node:tty'
import { BcastdError } from '../../base/errors.ts'
import { type RawPath, rawFromText, rawToBytes } from '../../content/raw-path.ts'
import { pathError, shown } from '../disk.ts'
import type { PublishOptions } from '../options.ts'
import { changed, settlesAt, stampOf, waitUntil } from './stamp.ts'

/** A writer that was started at the same time has begun by then. */
const NOTICE_AFTER_MS = 1000

export interface Stream extends Disposable {
  filename: string
  bytes: AsyncIterable<Uint8Array>
}

/** Undefined for a path that is to be walked. */
export function openStream(path: string, options: PublishOptions): Stream | undefined {
  if (path === '/dev/stdin') return standardInput(options)
  const pipe = openPipe(rawFromText(path))
  if (!pipe) return undefined
  // The shell's <(...) comes with its writer.
  const isNamed = !/^\/(dev\/fd|proc)\//.test(path)
  const notice = `waiting for a program to write to the pipe ${shown(rawFromText(path))}`
  return {
    filename: isNamed ? basename(path) : 'stdin',
    bytes: isNamed ? withNotice(pipe, notice, options) : pipe,
    [Symbol.dispose]: () => void pipe.destroy(),
  }
}

/** Read as a socket, so that a silent writer ties up no thread and the wait can be aborted. */
function openPipe(path: RawPath): Socket | undefined {
  try {
    if (!statSync(rawToBytes(path)).isFIFO()) return undefined
    return new Socket({ fd: openSync(rawToBytes(path), constants.O_RDONLY | constants.O_NONBLOCK), writable: false })
  } catch (error) {
    throw pathError(error, 'read', path)
  }
}

/** Where it is a directory or a disk, `process.stdin` would be empty without a word. */
function standardInput(options: PublishOptions): Stream {
  const found = fstatSync(0)
  if (found.isDirectory()) throw new BcastdError('path', 'standard input is a directory: publish it by its path')
  const input = found.isBlockDevice() ? createReadStream('', { fd: 0, autoClose: false }) : process.stdin
  let bytes: Stream['bytes'] = input
  if (found.isFile()) bytes = unchanged(input, options)
  else if (isatty(0)) bytes = withNotice(input, 'waiting for what you type: end it with Ctrl-D', options)
  return { filename: 'stdin', bytes, [Symbol.dispose]: () => void input.destroy() }
}

/** A file that the shell has made standard input is held to the same rule as one that is named. */
async function* unchanged(input: Stream['bytes'], { signal }: PublishOptions): Stream['bytes'] {
  const before = fstatSync(0, { bigint: true })
  await waitUntil(settlesAt(before), signal)
  yield* input
  if (stampOf(fstatSync(0, { bigint: true })) !== stampOf(before)) throw changed('the file on standard input')
}

/** Gives the notice if the first bytes are slow to come. */
async function* withNotice(input: Stream['bytes'], notice: string, { onNotice }: PublishOptions): Stream['bytes'] {
  const timer = setTimeout(() => onNotice?.(notice), NOTICE_AFTER_MS)
  try {
    for await (const chunk of input) {
      clearTimeout(timer)
      yield chunk
    }
  } finally {
    clearTimeout(timer)
  }
}
