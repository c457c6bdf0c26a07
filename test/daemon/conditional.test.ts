import { afterAll, beforeAll, expect, test } from 'vitest'
import { freePort, startCluster, type TestCluster } from '../support/cluster.ts'
import { call, send } from './support.ts'

const CONTENT = '/v1/broadcasts/prod/content'
let cluster: TestCluster
let pagePort: number
const etags = { OLD: '', NEW: '' }

const ask = (line: string, headers?: Record<string, string>, body?: string) =>
  call(cluster.nodes[0].socket, line, body, headers)

beforeAll(async () => {
  pagePort = await freePort()
  cluster = await startCluster([{ env: { BCASTD_HTTP_LISTEN: `${pagePort}` } }])
  for (const version of ['OLD', 'NEW']) {
    await ask('POST /v1/broadcasts?tag=prod', {}, `${version} text`)
    etags[version] = (await ask(`HEAD ${CONTENT}`)).headers.etag
  }
})
afterAll(() => cluster[Symbol.asyncDispose]())

test.each([
  [{ range: 'bytes=4-', 'if-range': 'OLD' }, 200, 'NEW text'],
  [{ range: 'bytes=4-', 'if-range': 'NEW' }, 206, 'text'],
  [{ range: 'bytes=4-', 'if-range': 'W/NEW' }, 200, 'NEW text'],
  [{ range: 'bytes=4-', 'if-range': 'Sat, 01 Jan 2000 00:00:00 GMT' }, 200, 'NEW text'],
  [{ range: 'bytes=99-', 'if-range': 'OLD' }, 200, 'NEW text'],
  [{ range: 'bytes=99-' }, 416, 'outside'],
  [{ range: 'bytes=4-', 'if-match': 'OLD' }, 412, 'If-Match'],
  [{ range: 'bytes=4-', 'if-match': 'OLD, NEW' }, 206, 'text'],
  [{ 'if-match': 'W/NEW' }, 412, 'If-Match'],
  [{ 'if-match': '*' }, 200, 'NEW text'],
  [{ 'if-match': 'OLD', 'if-none-match': 'NEW' }, 412, 'If-Match'],
  [{ 'if-none-match': 'OLD' }, 200, 'NEW text'],
  [{ 'if-none-match': 'OLD, W/NEW', range: 'bytes=4-' }, 304, ''],
  [{ 'if-none-match': '*' }, 304, ''],
])('after a tag has moved, a read with %j gives %i', async (conditions, status, text) => {
  const withEtags = (value: string) => value.replace(/OLD|NEW/g, (version) => etags[version])
  const headers = Object.fromEntries(Object.entries(conditions).map(([name, value]) => [name, withEtags(value)]))
  const response = await ask(`GET ${CONTENT}`, headers)
  expect([response.status, response.text]).toEqual([status, status < 400 ? text : expect.stringContaining(text)])
  expect(response.headers.etag).toMatch(/^"\w+"$/)
  expect(response.headers.etag).toBe(etags.NEW)
})

test('HEAD describes the whole file, whatever the range', async () => {
  const head = await ask(`HEAD ${CONTENT}`, { range: 'bytes=4-' })
  expect(head).toMatchObject({ status: 200, headers: { 'content-length': '8' } })
})

test('a change is not made on a condition that cannot hold', async () => {
  const move = await ask('PUT /v1/tags/prod', { 'if-match': '"other"' }, '{"ref":"broadcast_0"}')
  expect(move.status).toBe(412)
  expect((await ask(`GET ${CONTENT}`)).text).toBe('NEW text')
})

test.each([
  [`PUT ${CONTENT}`, 'GET, HEAD'],
  ['GET /v1/stop', 'POST'],
  ['DELETE /v1/tags/prod', 'GET, HEAD, PUT'],
  ['PATCH /v1/broadcasts', 'GET, HEAD, POST'],
])('%s gives 405, and the methods that would do', async (line, allow) => {
  const response = await ask(line)
  expect([response.status, response.headers.allow, response.json().error.code]).toEqual([405, allow, 'usage'])
})

test('the status page takes no POST', async () => {
  const response = await send({ host: '127.0.0.1', port: pagePort, method: 'POST', path: '/metrics' })
  expect(response).toMatchObject({ status: 405, headers: { allow: 'GET, HEAD' } })
})
