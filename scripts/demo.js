// Starts five daemons on loopback, broadcasts a file from one to the others, and checks every copy.
import { execFile, spawn } from 'node:child_process'
import { createHash, randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createReadStream } from 'node:fs'
import { mkdtemp, rm, stat, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import prettyBytes from 'pretty-bytes'

const RECEIVERS = 4
const SAMPLE_MIB = 128
const START_TIMEOUT_MS = 60_000
const LAUNCHER = fileURLToPath(new URL('../bin/bcastd.cjs', import.meta.url))

const interrupt = new AbortController()
const { signal } = interrupt
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort())
process.stdout.on('error', () => interrupt.abort())

const dir = await mkdtemp(join(tmpdir(), 'bcastd-demo-'))
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('BCASTD_'))),
  BCASTD_SECRET: randomBytes(32).toString('hex'),
  BCASTD_LISTEN: '127.0.0.1:0',
  BCASTD_LOG_LEVEL: 'error',
}
const children = []
const size = (bytes) => prettyBytes(bytes, { binary: true })
const argsFor = (node, args) => [LAUNCHER, '--home', join(dir, node), ...args]

async function bcastd(node, ...args) {
  const running = promisify(execFile)(process.execPath, argsFor(node, ['--json', ...args]), { env, signal })
  children.push(running.child)
  return JSON.parse((await running).stdout)
}

async function startNode(node, ...flags) {
  const daemon = spawn(process.execPath, argsFor(node, ['start', ...flags]), { env, stdio: ['ignore', 'ignore', 2] })
  children.push(daemon)
  const deadline = performance.now() + START_TIMEOUT_MS
  while (daemon.exitCode === null && performance.now() < deadline) {
    await sleep(200, undefined, { signal })
    const status = await bcastd(node, 'status').catch(() => undefined)
    if (status?.ready) return status
  }
  throw new Error(`${node} did not start`)
}

async function chooseFile(given) {
  if (given === undefined) {
    const sample = join(dir, 'sample.bin')
    await writeFile(sample, randomBytes(SAMPLE_MIB * 2 ** 20))
    return sample
  }
  // npm runs scripts in the package's root, and says here where the user was.
  const file = resolve(process.env.INIT_CWD ?? '.', given)
  const found = await stat(file).catch(() => undefined)
  if (!found?.isFile()) throw new Error(`${file} is not a file`)
  return file
}

async function sha256(file) {
  const hash = createHash('sha256')
  for await (const chunk of createReadStream(file, { signal })) hash.update(chunk)
  return hash.digest('hex')
}

async function showTraffic(nodes, fileSize) {
  const row = (node, ...cells) => console.log(`  ${node.padEnd(10)}${cells.map((cell) => cell.padStart(12)).join('')}`)
  row('node', 'received', 'served', 'copies')
  for (const node of nodes) {
    const { receivedBytes, sentBytes } = await bcastd(node, 'status')
    row(node, size(receivedBytes), size(sentBytes), (sentBytes / (fileSize || 1)).toFixed(2))
  }
}

async function demo() {
  const file = await chooseFile(process.argv[2])
  const receivers = Array.from({ length: RECEIVERS }, (_, index) => `receiver${index + 1}`)

  console.log(`Starting ${RECEIVERS + 1} daemons on 127.0.0.1`)
  const { addresses } = await startNode('origin')
  await Promise.all(receivers.map((node) => startNode(node, '--bootstrap', addresses[0])))

  const broadcast = await bcastd('origin', 'publish', file)
  console.log(`Published ${file} as ${broadcast.name} (${size(broadcast.size)})`)

  const began = performance.now()
  const copies = await Promise.all(
    receivers.map((node) => bcastd(node, 'get', broadcast.name, '-o', join(dir, `${node}.copy`))),
  )
  console.log(`${RECEIVERS} receivers fetched it at once in ${((performance.now() - began) / 1000).toFixed(1)} s\n`)
  await showTraffic(['origin', ...receivers], broadcast.size)

  const expected = await sha256(file)
  for (const { path } of copies) if ((await sha256(path)) !== expected) throw new Error(`${path} differs from ${file}`)
  console.log(`\nAll ${RECEIVERS} copies are identical to the original (SHA-256 ${expected.slice(0, 16)})`)
}

async function cleanUp() {
  const running = children.filter((child) => child.exitCode === null && child.signalCode === null)
  for (const child of running) child.kill()
  await Promise.allSettled(running.map((child) => once(child, 'exit')))
  await rm(dir, { recursive: true, force: true, maxRetries: 3 })
}

try {
  await demo()
} catch (error) {
  if (!signal.aborted) console.error(`demo: ${error.stderr?.trim() || error.message}`)
  process.exitCode = signal.aborted ? 130 : 1
} finally {
  interrupt.abort()
  await cleanUp()
}
