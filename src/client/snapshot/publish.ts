import type { DraftOpened, DraftRequest, PublishSettings, Resolved, Status } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import { footprintOf } from '../../content/entries.ts'
import { checkSize, type Expected } from '../../content/expected.ts'
import { isPlainName, rawFromText } from '../../content/raw-path.ts'
import { parseSha256, parseSize } from '../../settings/units.ts'
import { publishSettings } from '../calls.ts'
import { type Connection, daemonLost } from '../connection.ts'
import { shown } from '../disk.ts'
import type { PublishOptions } from '../options.ts'
import { copyIntoDraft } from './fill-draft.ts'
import { PrivatePaths } from './private-paths.ts'
import type { SourceTree } from './source.ts'
import { openStream } from './streams.ts'
import { walk } from './walk.ts'

type Bytes = Uint8Array | AsyncIterable<Uint8Array>
/** Disposing of it discards it, unless it has been published. */
type Draft = DraftOpened & AsyncDisposable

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
  using stream = openStream(source, options)
  if (!stream) return await publishPath(connection, source, options)
  return await publishBytes(connection, stream.bytes, { ...options, filename: filename ?? stream.filename })
}

const settingsOf = (options: PublishOptions): PublishSettings => ({
  ...publishSettings(options),
  allowEmpty: options.allowEmpty,
})

const expectedOf = ({ size, sha256 }: PublishOptions): Expected => ({
  size: size === undefined ? undefined : parseSize(size),
  sha256: sha256 === undefined ? undefined : parseSha256(sha256),
})

async function publishBytes(connection: Connection, source: Bytes, options: PublishOptions): Promise<Resolved> {
  const { filename = 'data', signal, onProgress } = options
  if (!(source instanceof Uint8Array) && !(Symbol.asyncIterator in Object(source))) {
    throw new BcastdError('usage', 'publish takes a path, bytes or a stream of bytes: use broadcast for a value')
  }
  const query = { kind: 'file', filename, ...settingsOf(options), ...expectedOf(options) }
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
  const json = settingsOf(options)
  await using draft = await snapshot(connection, path, options)
  return await connection.json({ method: 'POST', path: ['drafts', draft.id], json, signal: options.signal })
}

/** Returns a filled draft. The list of files ends with this call, before a node in this process builds its own. */
async function snapshot(connection: Connection, path: string, options: PublishOptions): Promise<Draft> {
  const { signal, onProgress } = options
  const expected = expectedOf(options)
  const status = await connection.json<Status>({ path: ['status'], query: { fingerprints: true }, signal })
  const source = await walk(path, new PrivatePaths(status), options)
  checkExpected(source, path, expected)

  const request = { ...settingsOf(options), size: source.size, footprint: footprintOf(source.entries) }
  const draft = await openDraft(connection, request, signal)
  try {
    await copyIntoDraft(source, draft, { signal, onProgress, sha256: expected.sha256 })
    return draft
  } catch (error) {
    await draft[Symbol.asyncDispose]()
    // A daemon that stops takes its drafts away, which would otherwise look like a fault of the disk.
    await connection.json({ path: ['status'], signal })
    throw error
  }
}

async function openDraft(connection: Connection, json: DraftRequest, signal?: AbortSignal): Promise<Draft> {
  const lines = connection.events<DraftOpened>({ method: 'POST', path: ['drafts'], json, signal })
  const { value: opened } = await lines.next()
  if (!opened) throw daemonLost()
  return {
    ...opened,
    async [Symbol.asyncDispose]() {
      await lines.return()
    },
  }
}

function checkExpected({ entries: [root], size }: SourceTree, path: string, expected: Expected): void {
  if (root?.type === 'file') checkSize(size, expected)
  else if (expected.size !== undefined || expected.sha256 !== undefined) {
    const advice = 'leave out --size and --sha256, which are for one file'
    throw new BcastdError('content', `${shown(rawFromText(path))} is a directory: ${advice}`)
  }
}
