import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import type { Cluster } from '../../src/index.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import { fingerprint, sample } from '../support/samples.ts'

const LIBRARY = new URL('../../dist/index.js', import.meta.url).href

let cluster: TestCluster
let publisher: Cluster
beforeAll(async () => {
  cluster = await startCluster(5)
  publisher = await cluster.nodes[0]!.client()
})
afterAll(() => cluster[Symbol.asyncDispose]())

const tableOf = (seed: string) => new Map([[seed, sample(MIB, seed).toString('base64')]])
const receivedBy = async (client: Cluster) => (await client.status()).receivedBytes

test('the publisher reads its own object', async () => {
  const table = tableOf('own')
  const handle = await publisher.broadcast(table)
  expect(await handle.value()).toBe(table)
  expect(await publisher.open(handle.name).value()).toBe(table)
})

describe.each([
  ['on the same daemon', 0],
  ['on another daemon', 1],
])('a reader %s', (where, index) => {
  const connectReader = (options?: { cacheSize: number }) => cluster.nodes[index]!.client(options)

  test('fetches and decodes once for ten calls at a time', async () => {
    const [reader, table] = [await connectReader(), tableOf(`ten ${where}`)]
    const { name } = await publisher.broadcast(table)
    const before = await receivedBy(reader)

    const values = await Promise.all(Array.from({ length: 10 }, () => reader.open(name).value()))

    expect([...new Set(values)]).toEqual([table])
    expect((await receivedBy(reader)) - before).toBeLessThan(2 * MIB)
  })

  test('reads with its cache set to zero', async () => {
    const handle = (await connectReader({ cacheSize: 0 })).open((await publisher.broadcast([where])).name)
    const [first, second] = [await handle.value(), await handle.value()]
    expect([first, second]).toEqual([[where], [where]])
    expect(second).not.toBe(first)
  })

  test('reads again after unpersist', async () => {
    const table = tableOf(`unpersist ${where}`)
    const handle = (await connectReader()).open((await publisher.broadcast(table)).name)
    await handle.value()
    await handle.unpersist()
    expect((await cluster.nodes[1]!.client().then((other) => other.info(handle.name))).held).toBe(false)
    expect(await handle.value()).toEqual(table)
  })

  test('fails after destroy although it had the value cached', async () => {
    const created = await publisher.broadcast(`destroy ${where}`)
    const handle = (await connectReader()).open(created.name)
    await handle.value()
    await created.destroy()

    const destroyed = { code: 'destroyed', message: expect.stringContaining(created.name) }
    await expect.poll(() => handle.value().catch((error) => error)).toMatchObject(destroyed)
    await expect(created.value()).rejects.toMatchObject(destroyed)
  })
})

test('no piece moves until one of four receivers reads', async () => {
  const receivers = await Promise.all(cluster.nodes.slice(1).map((node) => node.client()))
  const table = tableOf('four')
  const before = await Promise.all(receivers.map(receivedBy))
  const created = await publisher.broadcast(table)
  const handles = receivers.map((receiver) => receiver.open(JSON.parse(JSON.stringify(created))))
  for (const receiver of receivers) {
    await expect.poll(() => receiver.list()).toContainEqual(expect.objectContaining({ name: created.name }))
  }
  expect(await Promise.all(receivers.map(receivedBy))).toEqual(before)

  expect(await Promise.all(handles.map((handle) => handle.value()))).toEqual([table, table, table, table])
})

test('destroying one name leaves another with the same content whole', async () => {
  const [first, second] = [await publisher.broadcast('twin'), await publisher.broadcast('twin')]
  await first.destroy()
  expect(await (await cluster.nodes[1]!.client()).open(second.name).value()).toBe('twin')
})

test('await using destroys only through the handle that created it', async () => {
  let name: string
  {
    await using created = await publisher.broadcast('brief')
    name = created.name
    {
      await using opened = publisher.open(created)
      await opened.value()
    }
    expect(await created.value()).toBe('brief')
  }
  await expect(publisher.open(name).value()).rejects.toMatchObject({ code: 'destroyed' })
})

test('a ttl ends a broadcast', async () => {
  const handle = await publisher.broadcast('mortal', { ttl: '100ms' })
  await expect.poll(() => handle.value().catch((error) => error.code)).toBe('destroyed')
})

test('a handle opened by a tag can be read once the tag exists, and then stays with that broadcast', async () => {
  const handle = publisher.open('rates')
  await expect(handle.value()).rejects.toMatchObject({ code: 'unknown' })
  const { name } = await publisher.broadcast('first', { tag: 'rates' })
  expect(await handle.value()).toBe('first')
  await publisher.broadcast('second', { tag: 'rates' })
  expect([handle.name, await handle.value(), await publisher.open('rates').value()]).toEqual([name, 'first', 'second'])
})

test('a file gives its bytes, and a JSON value is plain JSON', async () => {
  const reader = await cluster.nodes[1]!.client()
  const file = await publisher.publish(sample(MIB))
  const json = await publisher.broadcast({ a: [1] }, { encoding: 'json' })
  expect(fingerprint(await reader.open<Uint8Array>(file.name).value())).toBe(fingerprint(sample(MIB)))
  expect(await reader.open(json.name).value()).toEqual({ a: [1] })
  expect(String(await cluster.nodes[1]!.read(json.name))).toBe('{"a":[1]}')
})

test('a handle takes its shared bytes along to another thread', async () => {
  const handle = publisher.open((await publisher.publish(Uint8Array.of(1, 2))).name)
  const bytes = await handle.bytes({ shared: true })
  const program = `(async ({ library, home, handle }) => {
    const cluster = await (await import(library)).connect({ home })
    const bytes = await cluster.open(handle).bytes({ shared: true })
    bytes[0] = 9
  })(require('node:worker_threads').workerData)`
  const workerData = { library: LIBRARY, home: cluster.nodes[0]!.home, handle }

  await once(new Worker(program, { eval: true, workerData }), 'exit')

  expect([...bytes]).toEqual([9, 2])
  expect(Object.keys(JSON.parse(JSON.stringify(handle)))).toEqual(['name', 'digest'])
})

test('a handle in the place of a reference is a mistake that says so', async () => {
  const handle = await publisher.broadcast('misplaced')
  await expect(publisher.info(handle as never)).rejects.toMatchObject({ code: 'usage' })
  expect(() => publisher.open(undefined as never)).toThrow('a name, a digest, a tag')
})

test('closing ends the calls under way and refuses later ones', async () => {
  const client = await cluster.nodes[0]!.client()
  const handle = await client.broadcast('kept')
  const waiting = client.get('broadcast_999', { wait: '1h' }).catch((error) => error)
  await client.status()
  await client.close()

  expect(await waiting).toMatchObject({ code: 'closed' })
  await expect(client.broadcast(1)).rejects.toMatchObject({ code: 'closed' })
  await expect(handle.value()).rejects.toMatchObject({ code: 'closed' })
})
