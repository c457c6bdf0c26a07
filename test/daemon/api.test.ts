import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { clusterOfFile } from '../support/cluster.ts'
import { fingerprint, sample, writeTree } from '../support/samples.ts'
import { holdersOf } from '../support/transfers.ts'
import { call, open } from './support.ts'

const cluster = await clusterOfFile(2)
const [origin, reader] = cluster.nodes

const upload = async (bytes: string | Uint8Array, query = '') =>
  (await call(origin.socket, `POST /v1/broadcasts?${query}`, bytes)).json()

test('a value uploaded to one daemon is read from another, by a tag with a slash in it', async () => {
  const { ref } = await upload('{"a":1}', 'kind=value&encoding=json&tag=tables%2Fsmall')
  expect(await call(reader.socket, 'GET /v1/broadcasts/tables%2Fsmall/content')).toMatchObject({
    status: 200,
    text: '{"a":1}',
    headers: { 'content-length': '7', 'bcastd-ref': ref, 'bcastd-kind': 'value', 'bcastd-encoding': 'json' },
  })
})

test('an empty file is read as an empty body', async () => {
  const { name } = await upload('')
  expect(await call(reader.socket, `GET /v1/broadcasts/${name}/content`)).toMatchObject({ status: 200, text: '' })
})

test('a range fetches only the blocks that it needs', async () => {
  const bytes = sample(12 * MIB)
  const { name } = await upload(bytes)
  const content = `/v1/broadcasts/${name}/content`
  const before = (await reader.status()).receivedBytes

  const head = await call(reader.socket, `HEAD ${content}`)
  expect(head).toMatchObject({ status: 200, headers: { 'content-length': String(bytes.length) } })
  const part = await call(reader.socket, `GET ${content}`, undefined, { range: 'bytes=4194000-4194999' })
  expect(part).toMatchObject({ status: 206, headers: { 'content-range': `bytes 4194000-4194999/${bytes.length}` } })
  expect(part.bytes).toEqual(bytes.subarray(4194000, 4195000))
  expect((await reader.status()).receivedBytes - before).toBeLessThan(MIB / 4)

  expect((await call(reader.socket, `GET ${content}`, undefined, { range: 'bytes=99999999-' })).status).toBe(416)
  expect(fingerprint((await call(reader.socket, `GET ${content}`)).bytes)).toBe(fingerprint(bytes))
})

test('a path in a tree is followed through links, and never out of the tree', async () => {
  const tree = { 'v2/größe 100%.txt': 'big', latest: { link: 'v2' }, 'docs/size': { link: '../latest/größe 100%.txt' } }
  const { name } = await (await origin.client()).publish(await writeTree(join(origin.dir, 'tree'), tree))
  const read = (path: string) => call(reader.socket, `GET /v1/broadcasts/${name}/content/${path}`)

  for (const path of [encodeURI('latest/größe 100%.txt'), 'docs/size']) expect((await read(path)).text).toBe('big')
  for (const path of ['', 'latest', 'missing', '..%2F..%2Fmanifest']) {
    expect((await read(path)).json().error.code).toBe('path')
  }
})

test.each([
  ['GET /v1/refs/broadcast_999', undefined, 404, /broadcast_999/],
  ['GET /v1/refs/not%20a%20name', undefined, 400, /not a name/],
  ['GET /v1/refs/%E0%A4%A', undefined, 400, /not a name/],
  ['GET /v1/refs/broadcast_0?waitMs=soon', undefined, 400, /waitMs/],
  ['GET /v1/tags/never-set', undefined, 404, /never-set/],
  ['GET /v2/status', undefined, 400, /no such request/],
  ['PUT /v1/tags/model', '{"ref":', 400, /JSON/],
  ['PUT /v1/tags/model', '{"ref":3}', 400, /ref/],
  ['POST /v1/verify', ' '.repeat(2 * MIB), 400, /1 MiB/],
  ['POST /v1/drafts/none', '{}', 404, /draft/],
  ['POST /v1/drafts', '{"size":9e15}', 409, /4 TiB/],
  ['POST /v1/drafts', '{"size":1,"replicas":2}', 503, /2 needed, 1 found/],
  ['POST /v1/broadcasts?filename=..%2Fup', 'x', 400, /filename/],
  ['POST /v1/broadcasts?tag=broadcast_1', 'x', 400, /cannot be a tag/],
  ['POST /v1/broadcasts?replicas=2', 'x', 503, /2 needed, 1 found/],
])('%s is refused, and uses up no name (case %#)', async (line, body, status, message) => {
  const before = (await call(origin.socket, 'GET /v1/broadcasts')).json()
  const response = await call(origin.socket, line, body, { connection: 'keep-alive' })
  expect([response.status, response.json().error.message]).toEqual([status, expect.stringMatching(message)])
  expect((await call(origin.socket, 'GET /v1/broadcasts')).json()).toEqual(before)
})

test('a draft goes when its client does', async () => {
  const drafts = () => readdir(join(origin.home, 'store/scratch'))
  const response = await open({ socketPath: origin.socket, method: 'POST', path: '/v1/drafts' }, '{"size":1000}')
  expect(await drafts()).toHaveLength(1)
  response.destroy()
  await expect.poll(drafts).toEqual([])
})

test('the DHT lists a node for a broadcast once it has some content, and not for the manifest alone', async () => {
  const [{ name }, marker] = [await upload(sample(1000, 'looked at')), await upload(sample(1000, 'marker'))]
  const [asker, client] = [await origin.client(), await reader.client()]
  await client.info(name)
  await client.path(marker.name)
  await expect.poll(() => holdersOf(asker, marker.name)).toContain(reader.peerId)
  for (const node of [asker, client]) expect(await holdersOf(node, name)).toEqual([origin.peerId])

  await client.path(name)
  await expect.poll(async () => (await reader.status()).unannounced).toBe(0)
  await reader.stop()
  expect(await holdersOf(asker, name)).toContain(reader.peerId)
  await reader.start()
})

test('the DHT lists the holders of a piece, this node among them', async () => {
  const { name } = await upload(sample(1000, 'where'))
  const client = await reader.client()
  const holders = async () => (await client.where(`${name}_piece0`)).map(({ peerId }) => peerId).sort()
  await expect.poll(holders).toEqual([origin.peerId])
  await client.path(name)
  expect(await holders()).toEqual([origin.peerId, reader.peerId].sort())
  await expect(client.where(`${name}_piece1`)).rejects.toMatchObject({ code: 'unknown' })
})
