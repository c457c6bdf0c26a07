import { once } from 'node:events'
import { readdir } from 'node:fs/promises'
import { connect } from 'node:net'
import { join } from 'node:path'
import { buffer, text } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { KIB, MIB } from '../../src/content/limits.ts'
import { clusterOfFile } from '../support/cluster.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { call, open } from './support.ts'

const cluster = await clusterOfFile(2)
const [origin, reader] = cluster.nodes

const request = (line: string, body = '', length = body.length) =>
  `${line} HTTP/1.1\r\nhost: localhost\r\ncontent-length: ${length}\r\n\r\n${body}`

/** Sends requests without waiting for any response. */
function pipeline(node: TestNode, ...requests: string[]) {
  const socket = connect(node.socket).on('error', () => {})
  onTestFinished(() => void socket.destroy())
  socket.write(requests.join(''))
  return socket
}

test('pipelined requests are carried out and answered in order', async () => {
  const last = 'GET /v1/broadcasts/piped/content HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n'
  const uploads = ['one', 'two'].map((body) => request('POST /v1/broadcasts?tag=piped', body))
  const responses = await text(pipeline(origin, ...uploads, last))
  expect(responses.match(/HTTP\/1.1 \d+/g)).toEqual(Array(3).fill('HTTP/1.1 200'))
  expect(responses).toMatch(/\r\n\r\ntwo$/)
})

test('pipelined requests keep no draft once their connection has closed', async () => {
  const draft = request('POST /v1/drafts', '{"size":1000}')
  const socket = pipeline(origin, draft, draft, draft)
  await once(socket, 'data')
  socket.destroy()
  await expect.poll(() => readdir(join(origin.home, 'store/scratch'))).toEqual([])
})

test.for([
  ['more fetches', (fetch: string) => fetch.repeat(3)],
  ['a body that is never read', () => request('GET /v1/status', 'x'.repeat(150 * KIB))],
] as const)('a fetch with %s behind it keeps no lease once its connection has closed', async ([label, behind]) => {
  const { name } = await origin.publish(label)
  const fetch = request(`POST /v1/broadcasts/${name}/fetch`, '{}')
  const socket = pipeline(reader, fetch, behind(fetch))
  let heard = ''
  socket.on('data', (chunk) => (heard += chunk))
  await expect.poll(() => heard).toContain('"done"')
  socket.destroy()
  await expect
    .poll(async () => (await call(reader.socket, `POST /v1/broadcasts/${name}/unpersist`)).json())
    .toMatchObject({ dropped: 1 })
})

test('a connection that piles up requests without end is closed', async () => {
  const socket = pipeline(
    origin,
    request('GET /v1/refs/broadcast_999?waitMs=600000'),
    request('GET /v1/status').repeat(2000),
  )
  await expect.poll(() => socket.resume().destroyed).toBe(true)
})

test('clients that stall in large bodies are cut off, and small requests go on', async () => {
  const unfinished = request('POST /v1/verify', ' '.repeat(MIB - 1), MIB)
  const sockets = Array.from({ length: 60 }, () => pipeline(origin, unfinished).resume())
  expect((await call(origin.socket, 'POST /v1/verify', '{}')).status).toBe(200)
  await expect.poll(() => sockets.filter(({ destroyed }) => !destroyed).length).toBeLessThanOrEqual(32)
})

test('stalled readers hold up no other, and get the right bytes when they go on', async () => {
  const bytes = sample(3 * MIB + 1)
  const { name } = await origin.publish(bytes)
  const path = `/v1/broadcasts/${name}/content`
  const stalled = await Promise.all(Array.from({ length: 100 }, () => open({ socketPath: origin.socket, path })))

  expect(fingerprint((await call(origin.socket, `GET ${path}`)).bytes)).toBe(fingerprint(bytes))
  const resumed = [stalled.shift()!, stalled.pop()!]
  for (const response of stalled) response.destroy()
  for (const response of resumed) expect(fingerprint(await buffer(response))).toBe(fingerprint(bytes))
})
