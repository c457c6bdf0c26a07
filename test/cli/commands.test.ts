import { once } from 'node:events'
import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { freePort, startCluster, type TestCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, sample, writeTree } from '../support/samples.ts'

let cluster: TestCluster
let origin: TestNode
let receiver: TestNode

beforeAll(async () => {
  cluster = await startCluster([{}, { env: { BCASTD_LABELS: 'role=gpu', BCASTD_LIMIT_DOWNLOAD: '4MiB/s' } }])
  ;[origin, receiver] = cluster.nodes
})
afterAll(() => cluster[Symbol.asyncDispose]())

test('get --wait succeeds once the name is published, and each prints only its result', async () => {
  const waiting = receiver.run('get', 'greeting', '--wait', '1m')
  await writeTree(origin.dir, { 'hello.txt': 'hello' })
  const published = await origin.run('publish', 'hello.txt', '--tag', 'greeting')
  expect(published).toMatchObject({ code: 0, stdout: expect.stringMatching(/^broadcast_\d+\n$/), stderr: '' })
  expect(await waiting).toMatchObject({ code: 0, stdout: expect.stringMatching(/^(.*\/)?hello.txt\n$/), stderr: '' })
  expect(await readFile(join(receiver.dir, 'hello.txt'), 'utf8')).toBe('hello')
})

test('the JSON has the fields that scripts rely on', async () => {
  const published = await origin.publish(sample(1000), '--tag', 'shapes')
  const { name, digest } = published
  const facts = { name, digest, size: 1000 }
  expect(published).toMatchObject({ ...facts, ref: `${name}@${digest}`, pieces: 1 })
  const path = join(receiver.dir, 'shapes.bin')
  expect(await receiver.get(name, '-o', path)).toMatchObject({ ...facts, path, fetchedBytes: 1000, reusedBytes: 0 })
  expect(await receiver.json('ls')).toContainEqual(expect.objectContaining({ ...facts, tags: ['shapes'], held: true }))
  const [bytes, addresses] = [expect.any(Number), [origin.address]]
  const status = { ready: true, addresses, peers: 1, sentBytes: bytes, receivedBytes: bytes, storeBytes: bytes }
  expect(await origin.json('status')).toMatchObject({ peerId: origin.peerId, ...status })
  await expect
    .poll(() => receiver.json('where', `${name}_piece0`))
    .toContainEqual({ peerId: origin.peerId, addresses: expect.any(Array) })
  const arrived = expect.objectContaining({ peerId: receiver.peerId, state: 'ready', heldBytes: 1000, error: null })
  expect(await origin.json('push', name, '--to', 'role=gpu')).toEqual([arrived])
  expect(await origin.json('rollout', name)).toContainEqual(arrived)
})

test('a broadcast lives its whole life through the command line', async () => {
  const first = await origin.publish('one', '--tag', 'life')
  const { name } = await origin.publish('two', '--push')
  const says = async (...args: string[]) => {
    const { code, stdout, stderr } = await receiver.run(...args)
    expect(code, stderr).toBe(0)
    return stdout
  }
  expect(await says('rollout', name)).toContain('ready on 2 of 2 nodes')
  expect(await says('tag', 'life', name)).toBe(`${name}\n`)
  expect(await readFile((await says('path', 'life')).trim(), 'utf8')).toBe('two')
  expect(await says('verify', name)).toMatch(/ ok\n/)
  expect(await says('tag', 'life', '--rollback')).toBe(`${first.name}\n`)
  expect((await says('tag', 'life')).match(/broadcast_\d+/g)).toEqual([first.name, name, first.name])
  expect(await says('unpersist', name)).toBe(`${name}: dropped from 1 node\n`)
  expect(await says('destroy', name)).toBe(`${name}: destroyed\n`)
  expect((await origin.run('get', name)).code).toBe(4)
})

test('bytes go in on stdin and out on stdout, and a reader that leaves early ends it quietly', async () => {
  const bytes = sample(4 * MIB, 'pipe')
  const publishing = origin.spawn('publish', '-')
  publishing.stdin.end(bytes)
  const name = (await publishing.finished).stdout.trim()
  expect(fingerprint(await origin.read(name))).toBe(fingerprint(bytes))

  const reading = origin.spawn('get', name, '-o', '-')
  await once(reading.stdout, 'data')
  reading.stdout.destroy()
  expect(await reading.finished).toMatchObject({ code: 141, stderr: '' })
})

test('Ctrl-C in one of two gets leaves nothing behind, and the other finishes', async () => {
  const bytes = sample(12 * MIB, 'interrupted')
  const { name } = await origin.publish(bytes)
  const dir = await writeTree(join(receiver.dir, 'two-gets'), {})
  const interrupted = receiver.spawn('get', name, '-o', join(dir, 'interrupted'))
  const patient = receiver.get(name, '-o', join(dir, 'patient'))
  await expect.poll(() => readdir(dir)).toHaveLength(2)

  interrupted.kill('SIGINT')
  expect(await interrupted.finished).toMatchObject({ code: 130, stdout: '', stderr: '' })
  expect(fingerprint(await readFile((await patient).path))).toBe(fingerprint(bytes))
  expect(await readdir(dir)).toEqual(['patient'])
})

test("a publisher's file names cannot drive the terminal", async () => {
  const dir = await writeTree(join(origin.dir, 'red\u001B[31m'), { 'two\nlines\u001B[2J': 'x' })
  const { name } = await origin.json('publish', dir)
  const shown = (await receiver.run('ls')).stdout + (await receiver.run('info', name)).stdout
  expect(shown).toContain(String.raw`two\u000alines\u001b[2J`)
  expect(shown).not.toContain('\u001B')
})

test('completion offers commands, options, tags and files', async () => {
  await origin.publish('x', '--tag', 'completed')
  const offers = async (...words: string[]) => (await origin.run('complete', '--', ...words)).stdout
  expect(await offers('pub')).toMatch(/^publish\t.*\n:4\n$/)
  expect(await offers('get', '--on')).toMatch(/^--only\t.*\n:4\n$/)
  expect(await offers('get', '--wait', '1s', 'comp')).toMatch(/^completed\tbroadcast_\d+\n:4\n$/)
  expect(await offers('publish', '--base', '')).toMatch(/^broadcast_\d+\n[^]*^completed\t/m)
  expect(await offers('publish', '')).toBe(':0\n')
})

test('with --bootstrap, a machine with no daemon publishes and fetches, and keeps nothing', async () => {
  const temporary = await writeTree(join(cluster.dir, 'temporary'), {})
  const visitor = await cluster.prepare({ bootstrap: [], env: { TMPDIR: temporary } })
  const { name, digest } = await visitor.publish('from afar', '--bootstrap', origin.address)
  for (const member of [origin, receiver]) {
    expect(await member.json('info', name)).toMatchObject({ digest, held: true, pins: ['replica'] })
  }
  expect(String(await visitor.read(name, '--bootstrap', `127.0.0.1:${receiver.port}`))).toBe('from afar')

  const closed = await freePort()
  const lost = await visitor.run('get', name, '--bootstrap', `127.0.0.1:${closed}`)
  expect(lost).toMatchObject({ code: 5, stderr: expect.stringContaining(String(closed)) })
  expect(await readdir(temporary)).toEqual([])
  await expect(readdir(visitor.home)).rejects.toThrow('ENOENT')
})
