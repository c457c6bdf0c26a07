import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { open, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { startCluster, type TestCluster } from '../support/cluster.ts'
import type { Running } from '../support/command.ts'
import type { TestNode } from '../support/node.ts'
import { fingerprint, sample } from '../support/samples.ts'
import { soon } from '../support/transfers.ts'

const content = sample(3 * MIB)
let cluster: TestCluster
let node: TestNode
let name: string
let fifos = 0

beforeAll(async () => {
  cluster = await startCluster(1)
  node = cluster.nodes[0]
  name = (await node.publish(content)).name
})
afterAll(() => cluster[Symbol.asyncDispose]())

function makeFifo(): string {
  const path = join(node.dir, `fifo${fifos++}`)
  execFileSync('mkfifo', [path])
  return path
}

/** The exit status that a shell would see. */
async function terminate(command: Running): Promise<number> {
  command.kill('SIGTERM')
  await soon(() => command.exitCode ?? command.signalCode).not.toBeNull()
  return command.signalCode === 'SIGTERM' ? 143 : command.exitCode
}

test('get says that a FIFO has no reader, and ends on a signal or writes once one comes', async () => {
  const [ended, served] = [makeFifo(), makeFifo()].map((fifo) => ({ fifo, get: node.spawn('get', name, '-o', fifo) }))
  for (const { fifo, get } of [ended, served])
    await soon(() => get.messages()).toBe(`waiting for a program to read "${fifo}"\n`)

  expect(await terminate(ended.get)).toBe(143)
  expect(fingerprint(await readFile(served.fifo))).toBe(fingerprint(content))
  expect((await served.get.finished).code).toBe(0)
})

test('a signal ends a get whose FIFO is no longer read', async () => {
  const fifo = makeFifo()
  const get = node.spawn('get', name, '-o', fifo)
  await using reader = await open(fifo)
  await reader.read(Buffer.alloc(1))
  expect(await terminate(get)).toBe(143)
})

test("a get fails if its FIFO's reader leaves early", async () => {
  const fifo = makeFifo()
  const get = node.spawn('get', name, '-o', fifo)
  await (await open(fifo)).close()
  expect(await get.finished).toMatchObject({ code: 7, stderr: expect.stringContaining('broken pipe') })
})

test('a signal ends a get whose device takes no more', async () => {
  // Each open of this makes a new terminal, which nobody reads.
  await using other = await startCluster(1)
  const { name } = await other.nodes[0].publish('a line\n'.repeat(MIB))
  const get = other.nodes[0].spawn('get', name, '-o', '/dev/ptmx')
  const waits = () => fs.readdirSync(`/proc/${get.pid}/task`).map((id) => `/proc/${get.pid}/task/${id}/wchan`)
  await soon(() => waits().map((path) => fs.readFileSync(path, 'utf8'))).toContain('wait_woken')
  expect(await terminate(get)).toBe(143)
})

test.each([
  ['start', 'BCASTD_CONFIG'],
  ['start', 'BCASTD_SECRET_FILE'],
  ['secret', 'BCASTD_SECRET_FILE'],
  ['get a --bootstrap 127.0.0.1:1', 'BCASTD_SECRET_FILE'],
])('a signal ends "%s" while %s is a pipe that gives nothing', async (line, variable) => {
  const fifo = makeFifo()
  const command = (await cluster.prepare({ env: { BCASTD_SECRET: '', [variable]: fifo } })).spawn(...line.split(' '))
  await using _silentWriter = await open(fifo, 'w')
  expect(await terminate(command)).toBe(143)
})
