import { createHash } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { call } from '../daemon/support.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, sample, writeTree } from '../support/samples.ts'

const whole = sample(5 * MIB + 1)
const sha256 = createHash('sha256').update(whole).digest('hex')
const expectations = ['--size', `${whole.length}`, '--sha256', sha256.toUpperCase()]
const chunked = { 'transfer-encoding': 'chunked' }

let cluster: TestCluster
let daemon: TestNode
let job: TestNode
beforeAll(async () => {
  cluster = await startCluster(1)
  daemon = cluster.nodes[0]
  job = await cluster.prepare()
  await daemon.publish('the good version', '--tag', 'prod')
})
afterAll(() => cluster[Symbol.asyncDispose]())

function pipeTo(node: TestNode, bytes: Uint8Array, ...flags: string[]) {
  const command = node.spawn('publish', '-', ...flags)
  command.stdin.end(bytes)
  return command.finished
}

function publishFile(node: TestNode, bytes: Uint8Array, ...flags: string[]) {
  writeFileSync(join(node.dir, 'file'), bytes)
  return node.run('publish', 'file', ...flags)
}

/** Fails if `attempt` leaves a name, a moved tag or stored bytes. */
async function withoutTrace<Result>(attempt: () => Promise<Result>): Promise<Result> {
  const client = await daemon.client()
  const state = async () => [await client.list(), await client.history('prod'), (await client.status()).storeBytes]
  const before = await state()
  const result = await attempt()
  expect(await state()).toEqual(before)
  return result
}

const refusal = (pattern: RegExp) => ({ code: 7, stdout: '', stderr: expect.stringMatching(pattern) })

describe.each([
  ['a pipe', pipeTo],
  ['a file', publishFile],
])('%s', (_, publish) => {
  test('is published when it is what was expected', async () => {
    const { code, stdout } = await publish(daemon, whole, ...expectations)
    expect(code).toBe(0)
    expect(fingerprint(await daemon.read(stdout.trim()))).toBe(fingerprint(whole))
  })

  test.each([
    ['too short', whole.subarray(1), ['--size', `${whole.length}`], /has 5242880 bytes, not 5242881/],
    ['too long', whole, ['--size', '1MiB'], /1048576 bytes/],
    ['other bytes', sample(whole.length, 1), expectations, new RegExp(`not ${sha256}`)],
    ['empty', Buffer.alloc(0), [], /no bytes.*--allow-empty/],
  ])('gets no name and no tag when it is %s', async (_, bytes, flags, message) => {
    const outcome = await withoutTrace(() => publish(daemon, bytes, '--tag', 'prod', '--push', ...flags))
    expect(outcome).toMatchObject(refusal(message))
  })

  test('may be empty with no tag, or when that is allowed', async () => {
    expect(await publish(daemon, Buffer.alloc(0))).toMatchObject({ code: 0 })
    expect(await publish(daemon, Buffer.alloc(0), '--tag', 'blank', '--allow-empty')).toMatchObject({ code: 0 })
    expect(await daemon.read('blank')).toHaveLength(0)
  })

  test('is checked by a temporary node too', async () => {
    const flags = ['--bootstrap', daemon.address, '--tag', 'prod', '--sha256', sha256]
    expect(await withoutTrace(() => publish(job, whole.subarray(1), ...flags))).toMatchObject(refusal(/SHA-256/))
  })
})

test('a directory has no size or hash to expect, and takes no tag if its files are empty', async () => {
  await writeTree(join(daemon.dir, 'tree'), { 'a/empty': '' })
  const publish = (...flags: string[]) => withoutTrace(() => daemon.run('publish', 'tree', ...flags))
  expect(await publish('--size', '0')).toMatchObject(refusal(/is a directory/))
  expect(await publish('--tag', 'prod')).toMatchObject(refusal(/no bytes/))
})

test.each(['--size', '--sha256'])('%s with an unset variable is a mistake, not a check left out', async (flag) => {
  const outcome = await pipeTo(daemon, whole, flag, '')
  expect(outcome).toMatchObject({ code: 2, stderr: expect.stringMatching(/is not a (size|SHA-256)/) })
})

test('the library stops reading a stream that has passed its size', async () => {
  let ended = false
  async function* endless() {
    try {
      for (;;) yield whole
    } finally {
      ended = true
    }
  }
  const client = await daemon.client()
  await withoutTrace(() =>
    expect(client.publish(endless(), { size: '6MiB' })).rejects.toMatchObject({ code: 'content' }),
  )
  await expect.poll(() => ended).toBe(true)
})

test('the daemon holds an upload to the same', async () => {
  const upload = (query: string, body: Uint8Array, headers?: Record<string, string>) =>
    call(daemon.socket, `POST /v1/broadcasts?${query}`, body, headers)
  for (const headers of [chunked, undefined]) {
    for (const query of ['size=1', `sha256=${sha256}`, 'tag=prod']) {
      const response = await withoutTrace(() => upload(query, Buffer.alloc(0), headers))
      expect([response.status, response.json().error.code]).toEqual([422, 'content'])
    }
  }
  expect((await upload('sha256=abc', Buffer.alloc(0))).status).toBe(400)
  expect((await upload(`size=${whole.length}&sha256=${sha256.toUpperCase()}`, whole, chunked)).status).toBe(200)
  expect((await upload('tag=blank&allowEmpty=true', Buffer.alloc(0))).status).toBe(200)
})

test('the shell completes the flags', async () => {
  const { stdout } = await daemon.run('complete', '--', 'publish', '--')
  for (const flag of ['--size', '--sha256', '--allow-empty']) expect(stdout).toContain(`${flag}\t`)
})
