import { readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import type { NodeProgress } from '../../src/api/types.ts'
import { hookRetryDelay } from '../../src/daemon/fleet/backoff.ts'
import type { Environment } from '../../src/settings/paths.ts'
import { freePort, startCluster } from '../support/cluster.ts'
import { call, send } from './support.ts'

const read = (path: string) => readFile(path, 'utf8').catch(() => '')

/** Writes `NAME VERSION` to the journal. It then hangs or fails while there is a file `hang-NAME-VERSION` or `fail-…`. */
const hook = (name: string) => `
  version=$(cat "$BCASTD_FOLLOW_PATH"); cd "$WORK"
  echo "${name} $version" >> journal
  while [ -e hang-${name}-$version ]; do sleep 0.05; done
  echo "loading $version"
  [ ! -e fail-${name}-$version ] || { echo "$version is truncated"; exit 3; }`

const BOTH = { check: hook('check'), exec: hook('exec') }

async function startFleet(entries: object[] = [BOTH], env: (dir: string) => Environment = () => ({})) {
  const cluster = await startCluster(1)
  const at = (name: string) => join(cluster.dir, name)
  const follow = entries.map((entry, index) => ({ tag: 'prod', link: at(`link${index}`), ...entry }))
  const node = await cluster.add({
    env: { BCASTD_FOLLOW: JSON.stringify(follow), WORK: cluster.dir, ...env(cluster.dir) },
  })
  const [publisher] = cluster.nodes
  const origin = await publisher.client()
  const journal = async () => (await read(at('journal'))).split('\n').slice(0, -1)
  const rowIn = (nodes: NodeProgress[]) => nodes.find(({ peerId }) => peerId === node.peerId)!
  return {
    publisher,
    origin,
    node,
    at,
    journal,
    rowIn,
    set: (name: string) => writeFile(at(name), ''),
    unset: (name: string) => rm(at(name)),
    release: (text: string) => origin.publish(Buffer.from(text), { tag: 'prod' }),
    settled: () => origin.rollout('prod', { wait: true }),
    row: async (ref = 'prod') => rowIn(await origin.rollout(ref)),
    served: (index = 0) => read(at(`link${index}`)),
    runs: async (line: string) => (await journal()).filter((other) => other === line).length,
    pins: async () => (await node.json('ls')).map(({ pins }) => pins.join()),
    [Symbol.asyncDispose]: () => cluster[Symbol.asyncDispose](),
  }
}

test('a failing exec fails every command that waits for it, naming the node, until a retry passes', async () => {
  await using fleet = await startFleet()
  const { publisher, node } = fleet
  await fleet.set('fail-exec-one')
  await writeFile(fleet.at('model'), 'one')

  for (const command of [
    ['publish', fleet.at('model'), '--tag', 'prod', '--push'],
    ['push', 'prod'],
    ['rollout', 'prod', '--wait'],
  ]) {
    const { code, stderr } = await publisher.run(...command)
    expect(code).toBe(1)
    expect(stderr).toMatch(RegExp(`${node.peerId} .*exec exited with 3: one is truncated`))
  }
  expect(await fleet.row()).toMatchObject({
    state: 'failed',
    hooks: [
      { hook: 'check', state: 'passed', attempts: 1, output: 'loading one' },
      { hook: 'exec', state: 'failed', error: 'exited with 3', output: 'loading one\none is truncated' },
    ],
  })
  const quoted = '  | loading one\n  | one is truncated'
  expect((await publisher.run('rollout', 'prod')).stdout).toContain(quoted)
  expect((await node.run('status')).stdout).toContain(quoted)
  expect((await node.status()).follows).toMatchObject([
    { tag: 'prod', state: 'failed', current: { name: 'broadcast_0' } },
  ])

  await fleet.unset('fail-exec-one')
  expect(fleet.rowIn(await fleet.origin.push('prod'))).toMatchObject({ state: 'ready', error: null })
  expect(await fleet.runs('check one')).toBe(1)
})

test('a version that fails its check gets no flip and no pin, and a rollback disturbs nothing', async () => {
  await using fleet = await startFleet()
  for (const text of ['one', 'two']) await fleet.release(text).then(fleet.settled)
  await fleet.set('fail-check-bad')
  const bad = await fleet.release('bad')
  await expect(fleet.settled()).rejects.toThrow(/check exited with 3: bad is truncated/)
  await expect.poll(() => fleet.runs('check bad')).toBeGreaterThan(1)
  expect([await fleet.served(), await fleet.pins()]).toEqual(['two', ['follow', 'follow', '']])

  await fleet.origin.rollback('prod')
  expect(fleet.rowIn(await fleet.settled())).toMatchObject({
    state: 'ready',
    hooks: Array(2).fill({ state: 'passed' }),
  })
  expect((await fleet.journal()).filter((line) => line !== 'check bad')).toEqual([
    'check one',
    'exec one',
    'check two',
    'exec two',
  ])
  expect(await fleet.row(bad.name)).toMatchObject({ state: 'failed', hooks: [{ hook: 'check', state: 'failed' }] })
  expect(fleet.rowIn(await fleet.origin.push(bad.name))).toMatchObject({ state: 'ready', hooks: [{ state: 'failed' }] })
})

test('a node is ready only once exec has passed, and a restart repeats only what had not', async () => {
  await using fleet = await startFleet()
  const { node } = fleet
  const hooksAre = (state: string, ...states: string[]) =>
    expect.poll(() => fleet.row()).toMatchObject({ state, hooks: states.map((state) => ({ state })) })
  const crashAfter = async (line: string) => {
    await expect.poll(() => fleet.runs(line)).toBe(1)
    await node.kill()
    await node.start()
    await expect.poll(() => fleet.runs(line)).toBe(2)
  }
  await Promise.all([fleet.set('hang-check-one'), fleet.set('hang-exec-one')])
  await fleet.release('one')
  await crashAfter('check one')
  await hooksAre('fetching', 'running')
  expect(await fleet.served()).toBe('')

  await fleet.unset('hang-check-one')
  await crashAfter('exec one')
  await hooksAre('fetching', 'passed', 'running')
  expect(await fleet.served()).toBe('one')

  await fleet.unset('hang-exec-one')
  await hooksAre('ready', 'passed', 'passed')
  await node.kill()
  await node.start()
  await hooksAre('ready', 'passed', 'passed')
  expect(await fleet.journal()).toEqual(['check one', 'check one', 'exec one', 'exec one'])
})

test("a failing exec is still tried after a restart, while the tag's next version fails its check", async () => {
  await using fleet = await startFleet()
  await Promise.all([fleet.set('fail-exec-one'), fleet.set('fail-check-two')])
  const one = await fleet.release('one')
  await expect(fleet.settled()).rejects.toThrow(/exec exited/)
  await fleet.release('two')
  await expect(fleet.settled()).rejects.toThrow(/check exited/)
  await fleet.node.stop()
  await fleet.unset('fail-exec-one')
  await fleet.node.start()
  await expect
    .poll(() => fleet.row(one.name))
    .toMatchObject({ state: 'ready', hooks: Array(2).fill({ state: 'passed' }) })
})

test.for(['check', 'exec'])('a hanging %s is ended at its time limit, and tried again', async (kind) => {
  await using fleet = await startFleet([{ [kind]: hook(kind), timeout: '500ms' }])
  await fleet.set(`hang-${kind}-one`)
  await fleet.release('one')
  await expect(fleet.settled()).rejects.toThrow(`${kind} did not end within 500ms`)
  await fleet.unset(`hang-${kind}-one`)
  await expect.poll(() => fleet.row()).toMatchObject({ state: 'ready' })
})

test.for([
  ['hang-check', 'rollback', 'stopped'],
  ['hang-check', 'newer version', 'stopped'],
  ['hang-exec', 'rollback', 'stopped'],
  ['fail-exec', 'rollback', 'failed'],
  ['fail-check', 'newer version', 'failed'],
  ['fail-exec', 'newer version', 'failed'],
])('a version with %s gives way to a %s', async ([trouble, move, left]) => {
  await using fleet = await startFleet()
  await fleet.release('one').then(fleet.settled)
  await fleet.set(`${trouble}-bad`)
  const bad = await fleet.release('bad')
  const stateOfBad = async () => (await fleet.row(bad.name)).hooks?.find(({ hook }) => trouble.endsWith(hook))?.state
  await expect.poll(stateOfBad).toBe(left === 'failed' ? 'failed' : 'running')

  await (move === 'rollback' ? fleet.origin.rollback('prod') : fleet.release('two'))
  await fleet.settled()
  const served = move === 'rollback' ? 'one' : 'two'
  expect(await fleet.served()).toBe(served)
  expect((await fleet.journal()).findLast((line) => line.startsWith('exec'))).toBe(`exec ${served}`)
  expect(await stateOfBad()).toBe(left)
})

test('no link of a tag flips until all its checks pass, and only the exec that failed is repeated', async () => {
  await using fleet = await startFleet([BOTH, { check: hook('vet'), exec: hook('reload') }])
  await Promise.all([fleet.set('fail-vet-one'), fleet.set('fail-exec-one')])
  await fleet.release('one')
  await expect(fleet.settled()).rejects.toThrow(/check exited/)
  expect([await fleet.served(0), await fleet.served(1)]).toEqual(['', ''])

  await fleet.unset('fail-vet-one')
  await expect.poll(() => fleet.runs('exec one')).toBeGreaterThan(1)
  const failed = (await fleet.row()).hooks!.filter(({ state }) => state === 'failed')
  expect(failed).toMatchObject([{ hook: 'exec', link: fleet.at('link0') }])
  await fleet.unset('fail-exec-one')
  await fleet.origin.push('prod')
  expect([await fleet.served(1), await fleet.runs('check one'), await fleet.runs('reload one')]).toEqual(['one', 1, 1])
})

test('a check leaves alone the server that the last exec started, and leaves nothing of its own', async () => {
  const background = (name: string) => `sleep 60 & echo $! > "$WORK/${name}"`
  const check = `${background('helper')}; grep -q one "$BCASTD_FOLLOW_PATH"`
  await using fleet = await startFleet([{ check, exec: background('server') }])
  const isRunning = async (pid: string) => /\) [^Z] /.test(await read(`/proc/${pid.trim()}/stat`))
  await fleet.release('one').then(fleet.settled)
  const [helper, server] = [await read(fleet.at('helper')), await read(fleet.at('server'))]
  await fleet.release('bad')
  await expect(fleet.settled()).rejects.toThrow(/check exited with 1/)
  expect([await isRunning(helper), await isRunning(server)]).toEqual([false, true])
  process.kill(Number(server))
  await fleet.node.stop()
})

test('the pause after a failure starts under a second, never shrinks, and stops growing at five minutes', () => {
  const pauses = Array.from({ length: 2000 }, (_, index) => hookRetryDelay(index + 1))
  expect(pauses[0]).toBeLessThanOrEqual(1000)
  expect(pauses).toEqual(pauses.toSorted((a, b) => a - b))
  expect([pauses[10], pauses.at(-1)]).toEqual([300_000, 300_000])
})

test('a failure that one tag has left behind does not hold up another tag', async () => {
  await using fleet = await startFleet([BOTH, { tag: 'other' }])
  await fleet.set('fail-check-one')
  const { name } = await fleet.release('one')
  await expect(fleet.settled()).rejects.toThrow(/check exited/)
  await fleet.release('two').then(fleet.settled)
  await fleet.origin.tag('other', name)
  await fleet.origin.rollout('other', { wait: true })
  expect([await fleet.served(0), await fleet.served(1)]).toEqual(['two', 'one'])
})

test('a hook that cannot start has failed', async () => {
  await using fleet = await startFleet([{ check: ['/no/such/program'] }])
  await fleet.release('one')
  await expect(fleet.settled()).rejects.toThrow(/check could not start .*ENOENT/)
})

test('output is bounded, and cannot drive a terminal', async () => {
  const exec = String.raw`exec >&2; seq 500000; printf '\033[31mred\033[0m \377 \342\200\256 \302\233\b\rlast\n'; exit 1`
  await using fleet = await startFleet([{ exec }])
  await fleet.release('one')
  const { stdout, stderr } = await fleet.publisher.run('rollout', 'prod', '--wait')
  const [{ output }] = (await fleet.row()).hooks!
  expect(output).toHaveLength(1000)
  expect(output!.split('\n').slice(-3)).toEqual(['500000', 'red \uFFFD \\u202e \\u009b\\u0008', 'last'])
  expect(stdout).toContain('  | last')
  expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u)
})

test('the shared socket learns that a hook failed, but not what it printed, and the page as it is told', async () => {
  const port = await freePort()
  await using fleet = await startFleet([BOTH], (dir) => ({
    BCASTD_STORE_DIR: join(dir, 'store'),
    BCASTD_SOCKET_GROUP: String(process.getgid!()),
    BCASTD_HTTP_LISTEN: `${port}`,
  }))
  await fleet.set('fail-exec-one')
  const { digest } = await fleet.release('one')
  const showsOutput = async (ask: () => Promise<{ text: string }>) => {
    await expect.poll(async () => (await ask()).text).toContain('exec exited with 3')
    return /loading|truncated/.test((await ask()).text)
  }
  for (const path of ['status', 'broadcasts/prod/rollout', 'broadcasts/prod/rollout?wait=true']) {
    expect(await showsOutput(() => call(fleet.node.socket, `GET /v1/${path}`))).toBe(true)
    expect(await showsOutput(() => call(fleet.at('store/shared.sock'), `GET /v1/${path}`))).toBe(false)
  }

  const pageShows = (localAddress: string) =>
    Promise.all(
      ['/tags.json', `/pieces/${digest}`].map((path) =>
        showsOutput(() => send({ host: '127.0.0.1', port, path, localAddress })),
      ),
    )
  const [owner, stranger] = ['127.0.0.1', '127.0.0.2']
  expect([await pageShows(owner), await pageShows(stranger)]).toEqual([
    [true, true],
    [false, false],
  ])
  await fleet.node.restart({ env: { BCASTD_HTTP_HOOK_OUTPUT: 'anyone' } })
  expect(await pageShows(stranger)).toEqual([true, true])
  await fleet.node.restart({ env: { BCASTD_HTTP_HOOK_OUTPUT: 'nobody' } })
  expect(await pageShows(owner)).toEqual([false, false])
})
