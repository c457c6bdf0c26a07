import type { OutgoingHttpHeaders } from 'node:http'
import { until } from '../../../base/waiting.ts'
import type { BroadcastRecord } from '../../../catalog/catalog.ts'
import type { RawPath } from '../../../content/raw-path.ts'
import { refOf } from '../../../content/reference.ts'
import type { Lease } from '../../../transfer/lease.ts'
import { findFile } from '../../read/find-file.ts'
import type { Services } from '../../services.ts'
import { parseByteRange } from '../byte-range.ts'
import { type Exchange, HttpError } from '../exchange.ts'
import { waitQuery } from '../inputs.ts'
import { checkPreconditions, rangeIfCurrent } from '../preconditions.ts'
import type { Router } from '../router.ts'

type Deps = Pick<Services, 'readers'>

export function contentRoutes(router: Router, { readers }: Deps): void {
  router.conditional('/v1/broadcasts/:ref/content/*', async (exchange) => {
    const { waitMs } = exchange.query(waitQuery)
    const broadcast = await exchange.broadcast(waitMs)
    await readers.use(broadcast, { signal: exchange.signal, waitMs }, (lease, signal) =>
      sendFile(exchange, { broadcast, lease, waitMs, signal }),
    )
  })
}

async function sendFile(
  { incoming, outgoing }: Exchange,
  {
    broadcast,
    lease,
    waitMs,
    signal,
  }: { broadcast: BroadcastRecord; lease: Lease; waitMs?: number; signal: AbortSignal },
): Promise<void> {
  const file = findFile(lease.manifest, pathInTree(incoming.url ?? ''))
  const etag = `"${broadcast.digest}"`
  const version = { etag, 'bcastd-ref': refOf(broadcast) }
  const verdict = checkPreconditions(incoming.headers, etag)
  if (verdict === 'failed') {
    throw new HttpError(412, `this is now ${refOf(broadcast)}, which If-Match does not list`, version)
  }
  if (verdict === 'not-modified') return void outgoing.writeHead(304, version)

  const isGet = incoming.method === 'GET'
  const range = isGet ? parseByteRange(rangeIfCurrent(incoming.headers, etag), file.size) : undefined
  if (range === 'unsatisfiable') {
    const headers = { ...version, 'content-range': `bytes */${file.size}` }
    throw new HttpError(416, `the range lies outside the file's ${file.size} bytes`, headers)
  }

  const [start, end] = range ?? [0, file.size]
  const headers: OutgoingHttpHeaders = {
    'content-type': 'application/octet-stream',
    'content-length': end - start,
    'accept-ranges': 'bytes',
    ...version,
    'bcastd-kind': broadcast.kind,
    'bcastd-encoding': encodeURI(lease.manifest.encoding),
    ...(range && { 'content-range': `bytes ${start}-${end - 1}/${file.size}` }),
  }
  // Not before the first byte is here: until then a failure can still have its own status.
  const begin = () => outgoing.headersSent || outgoing.writeHead(range ? 206 : 200, headers)
  if (isGet && start < end) {
    for await (const chunk of lease.read(file, start, end, signal, waitMs)) {
      begin()
      await until(new Promise((written) => outgoing.write(chunk, written)), signal)
    }
  }
  begin()
}

/** What follows /v1/broadcasts/:ref/content/. It is decoded byte by byte, since a name need not be UTF-8. */
function pathInTree(url: string): RawPath {
  const encoded = new URL(url, 'http://bcastd').pathname.split('/').slice(5).join('/')
  return encoded.replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
}
