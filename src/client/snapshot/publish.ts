import { constants, createReadStream, fstatSync, openSync, statSync } from 'node:fs'
import { Socket } from 'node:net'
import { basename } from 'node:path'
import type { Readable } from 'node:stream'
import type { DraftOpened, DraftRequest, Resolved, Status } from '../../api/types.ts'
import { BcastdError } from '../../content/errors.ts'
import { footprintOf } from '../../content/footprint.ts'
import { isPlainName, rawFromText } from '../../content/raw-path.ts'
import { publishSettings } from '../calls.ts'
import { type Connection, daemonLost } from '../connection.ts'
import { pathError } from '../disk.ts'
import type { PublishOptions } from '../options.ts'
import { fillDraft } from './fill-draft.ts'
import { PrivatePaths } from './private-paths.ts'
import { walk } from './walk.ts'

type Bytes = Uint8Array | AsyncIterable<Uint8Array>

export async function publish(
  connection: Connection,
  source: string | Bytes,
  options: PublishOptions,
): Promise<Resolved> {
  const { filename } = options
  if (filename !== undefined && !isPlainName(rawFromText(filename))) {
    throw new BcastdError('usage', `${JSON.stringify(filename)} cannot be a file's name: leave out any directory`)
  }
  if (typeof source !== 'string') return publishBytes(connection, source, options)
  const pipe = openPipe(source)
  if (!pipe) return publishPath(connection, source, options)
  try {
    const named = /^\/(dev|proc)\//.test(source) ? 'stdin' : basename(source)
    return await publishBytes(connection, pipe, { ...options, filename: filename ?? named })
  } finally {
    pipe.destroy()
  }
}

/** Read as a socket, so that a silent writer ties up no thread and the wait can be aborted. */
function openPipe(path: string): Readable | undefined {
  if (path === '/dev/stdin') return standardInput()
  try {
    if (!statSync(path).isFIFO()) return undefined
    return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false })
  } catch (error) {
    throw pathError(error, 'read', rawFromText(path))
  }
}

/** Where it is a directory or a disk, `process.stdin` would be empty without a word. */
function standardInput(): Readable {
  const found = fstatSync(0)
  if (found.isDirectory()) throw new BcastdError('path', 'standard input is a directory: publish it by its path')
  return found.isBlockDevice() ? createReadStream('', { fd: 0, autoClose: false }) : process.stdin
}

async function publishBytes(connection: Connection, source: Bytes, options: PublishOptions): Promise<Resolved> {
  const { filename = 'data', signal, onProgress } = options
  if (!(source instanceof Uint8Array) && !(Symbol.asyncIterator in Object(source))) {
    throw new BcastdError('usage', 'publish takes a path, bytes or a stream of bytes: use broadcast for a value')
  }
  const query = { kind: 'file', filename, ...publishSettings(options) }
  const body = source instanceof Uint8Array ? source : counted(source, onProgress)
  const broadcast = await connection.json<Resolved>({ method: 'POST', path: ['broadcasts'], query, body, signal })
  onProgress?.({ copiedBytes: broadcast.size, totalBytes: broadcast.size })
  return broadcast
}

async function* counted(source: AsyncIterable<Uint8Array>, onProgress: PublishOptions['onProgress']) {
  let copiedBytes = 0
  for await (const chunk of source) {
    yield chunk
    onProgress?.({ copiedBytes: (copiedBytes += chunk.length) })
  }
}

/** The daemon never sees the path: this process reads it, with its own rights, into a folder that the daemon lends. */
async function publishPath(connection: Connection, path: string, options: PublishOptions): Promise<Resolved> {
  const { signal, onProgress } = options
  const settings = publishSettings(options)
  const { privatePaths } = await connection.json<Status>({ path: ['status'], signal })
  const source = await walk(path, new PrivatePaths(privatePaths), options)

  const drafts = connection.events<DraftOpened>({
    method: 'POST',
    path: ['drafts'],
    json: { ...settings, size: source.size, footprint: footprintOf(source.entries) } satisfies DraftRequest,
    signal,
  })
  try {
    const { value: draft } = await drafts.next()
    if (!draft) throw daemonLost()
    try {
      await fillDraft(source, draft, { signal, onProgress })
    } catch (error) {
      // A daemon that stops takes its drafts away, which would otherwise look like a fault of the disk.
      await connection.json({ path: ['status'], signal })
      throw error
    }
    return await connection.json({ method: 'POST', path: ['drafts', draft.id], json: settings, signal })
  } finally {
    await drafts.return()
  }
}
