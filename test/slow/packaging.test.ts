import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { cp, readFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { isolatedEnvironment } from '../support/command.ts'
import { fingerprint, sample, type Scratch, scratch, writeTree } from '../support/samples.ts'

let packages: Scratch
const sources: Record<string, string> = {}

async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  // Without what "npm test" adds, such as this checkout's own tools on the path.
  const env = Object.entries(isolatedEnvironment(cwd)).filter(
    ([name]) => !/^npm_(package|lifecycle|config_local)/.test(name),
  )
  const PATH = process.env.PATH?.split(':')
    .filter((directory) => !directory.includes('node_modules'))
    .join(':')
  const { stdout } = await promisify(execFile)(program, args, { cwd, env: { ...Object.fromEntries(env), PATH } })
  return stdout.trim()
}

beforeAll(async () => {
  packages = await scratch()
  const repository = packages.join('repository')
  const files = await run(resolve(), 'git', 'ls-files', '--cached', '--others', '--exclude-standard')
  for (const file of files.split('\n').filter(existsSync)) await cp(file, join(repository, file))
  await run(repository, 'git', 'init')
  await run(repository, 'git', 'add', '.')
  await run(repository, 'git', '-c', 'user.name=test', '-c', 'user.email=test@localhost', 'commit', '-m', 'Snapshot')
  sources['git URL'] = `git+file://${repository}`
  const packed = await run(packages.path, 'npm', 'pack', '--silent', sources['git URL'])
  sources.tarball = packages.join(packed.split('\n').at(-1)!)
}, 600_000)
afterAll(() => packages[Symbol.asyncDispose]())

async function broadcastWith(bcastd: string, dir: string): Promise<void> {
  const bytes = sample(5_000_000)
  await writeTree(dir, { 'file.bin': bytes })
  try {
    const address = await run(dir, bcastd, 'start', '--detach', '--home', 'a')
    await run(dir, bcastd, 'start', '--detach', '--home', 'b', '--bootstrap', address)
    const name = await run(dir, bcastd, 'publish', 'file.bin', '--home', 'a')
    await run(dir, bcastd, 'get', name, '-o', 'copy.bin', '--home', 'b')
    expect(fingerprint(await readFile(join(dir, 'copy.bin')))).toBe(fingerprint(bytes))
  } finally {
    await Promise.allSettled(['a', 'b'].map((home) => run(dir, bcastd, 'stop', '--home', home)))
  }
}

test.for(['tarball', 'git URL'])('the %s installs into a project, and broadcasts', async (source) => {
  await using dir = await scratch()
  await writeTree(dir.path, { 'package.json': '{}' })
  await run(dir.path, 'npm', 'install', sources[source])
  await broadcastWith(dir.join('node_modules/.bin/bcastd'), dir.path)
})

// npm cannot do this straight from a git URL: it passes --global on to the build, which then lacks its tools.
test('the tarball installs globally, and broadcasts', async () => {
  await using dir = await scratch()
  await run(dir.path, 'npm', 'install', '--global', '--prefix', dir.join('global'), sources.tarball)
  await broadcastWith(dir.join('global/bin/bcastd'), dir.path)
})

const TYPED_PROGRAM = `
import { connect } from 'bcastd'

const cluster = await connect()
const table = await cluster.broadcast(new Map([['a', 1]]), { ttl: '1h' })
const value: Map<string, number> = await cluster.open<Map<string, number>>(table.name).value()
// @ts-expect-error A handle knows its value's type.
const wrong: string = await table.value()
`

test('a TypeScript project type-checks against the package and runs the example', async () => {
  await using dir = await scratch()
  const { devDependencies } = JSON.parse(await readFile('package.json', 'utf8'))
  const { typescript, '@types/node': nodeTypes } = devDependencies
  await writeTree(dir.path, {
    'package.json': JSON.stringify({ type: 'module', devDependencies: { typescript, '@types/node': nodeTypes } }),
    'tsconfig.json': JSON.stringify({ compilerOptions: { strict: true, module: 'nodenext', types: ['node'] } }),
    'main.ts': TYPED_PROGRAM,
  })
  await run(dir.path, 'npm', 'install', sources.tarball)
  expect(await run(dir.path, 'npx', 'tsc', '--noEmit')).toBe('')

  await cp(dir.join('node_modules/bcastd/examples'), dir.join('examples'), { recursive: true })
  expect(await run(dir.path, process.execPath, 'examples/map-side-join/main.js')).toContain('joined 600000 orders')
})
