import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { mkdir, readdir, rm, stat, writeFile } from 'node:fs/promises'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { startDaemon } from '../../src/daemon/daemon.ts'
import { openHome } from '../../src/daemon/home.ts'
import { loadSettings, type SettingsInput } from '../../src/settings/load.ts'
import { freePort, startCluster } from '../support/cluster.ts'
import { sample, scratch } from '../support/samples.ts'
import { call, open, send } from './support.ts'

const embed = (given: SettingsInput) =>
  startDaemon(loadSettings({ listen: '/ip4/127.0.0.1/tcp/0', log: { level: 'silent' }, ...given }, {}), {
    secret: sample(32),
  })

const modeOf = async (path: string) => (await stat(path)).mode & 0o777

test('a home is private, has one daemon at a time, and needs no tidying after a kill', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const { name } = await node.publish('kept')
  expect([await modeOf(node.home), await modeOf(node.socket)]).toEqual([0o700, 0o600])

  expect(await node.run('start')).toMatchObject({ code: 1, stderr: expect.stringContaining('already runs') })
  expect((await node.status()).pid).toBe(node.pid)

  await node.kill()
  expect(existsSync(node.socket)).toBe(true)
  await node.start()
  expect(String(await node.read(name))).toBe('kept')
})

test('a stop ends open streams with a reason, and leaves no socket', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const { name } = await node.publish('held')
  const holding = await open({ socketPath: node.socket, method: 'POST', path: `/v1/broadcasts/${name}/fetch` })
  const lines = text(holding)

  expect(await node.stop()).toMatchObject({ code: 0 })
  expect(await lines).toMatch(/"code":"no-daemon".*\n$/)
  expect(existsSync(node.socket)).toBe(false)
  expect(node.log()).not.toContain('did not stop cleanly')
})

test('a home in a newer format is refused and left untouched', async () => {
  await using dir = await scratch()
  const home = dir.join('home')
  await mkdir(home, { mode: 0o750 })
  await writeFile(join(home, 'format'), '3\n')
  await expect(embed({ home })).rejects.toThrow(/format 3.*upgrade bcastd/)
  expect([await readdir(home), await modeOf(home)]).toEqual([['format'], 0o750])
})

test('a damaged store of DHT records is begun afresh, and a damaged database is called that', async () => {
  await using dir = await scratch()
  const start = async () => (await embed({ home: dir.path })).stop()
  await start()
  await writeFile(dir.join('dht/CURRENT'), 'damage')
  await start()
  await writeFile(dir.join('db/CURRENT'), 'damage')
  await expect(start()).rejects.toThrow(/its database is damaged/)
})

test('a database that has stopped taking writes says that a restart cures it, and it does', async () => {
  await using dir = await scratch()
  const settings = loadSettings({ home: dir.path }, {})
  await using db = await openHome(settings)
  await db.put('before', Uint8Array.of(1))
  // Directories where its next table belongs make a flush fail, as a full disk would.
  const obstacles = [4, 5, 6].map((number) => dir.join(`db/00000${number}.ldb`))
  for (const obstacle of obstacles) await mkdir(obstacle)
  await db.compactRange('', '')
  for (const obstacle of obstacles) await rm(obstacle, { recursive: true })
  await expect(db.put('after', Uint8Array.of(2))).rejects.toThrow(/restart the daemon/)

  await db.close()
  await using reopened = await openHome(settings)
  await reopened.put('after', Uint8Array.of(2))
  expect(await reopened.keys().all()).toEqual(['after', 'before'])
})

test('a start that fails part way frees the home and the port, and no start replaces globals', async () => {
  await using dir = await scratch()
  const before = [Request, Response]
  const port = await freePort()
  const given = {
    home: dir.path,
    listen: `/ip4/127.0.0.1/tcp/${await freePort()}`,
    http: { listen: `127.0.0.1:${port}` },
  }
  const squatter = createServer().listen(port, '127.0.0.1')
  await once(squatter, 'listening')
  await expect(embed(given)).rejects.toThrow(/http\.listen/)
  await once(squatter.close(), 'close')

  const daemon = await embed(given)
  await expect(embed(given)).rejects.toThrow(/already runs/)
  expect((await send({ host: '127.0.0.1', port, path: '/healthz' })).status).toBe(200)
  await daemon.stop()
  expect([Request, Response]).toEqual(before)
})

test('a store that cannot be made is refused by its setting', async () => {
  await using dir = await scratch()
  await writeFile(dir.join('file'), '')
  await expect(embed({ home: dir.join('home'), store: { dir: dir.join('file/store') } })).rejects.toMatchObject({
    code: 'path',
    message: expect.stringContaining('set store.dir'),
  })
})

test('the shared socket can look and fetch, and nothing else', async () => {
  await using dir = await scratch()
  const daemon = await embed({
    home: dir.join('home'),
    store: { dir: dir.join('store') },
    socket: { group: process.getgid!() },
  })
  await using _stop = { [Symbol.asyncDispose]: () => daemon.stop() }
  const shared = dir.join('store/shared.sock')
  await call(dir.join('home/control.sock'), 'POST /v1/broadcasts?tag=model', 'weights')

  expect(await modeOf(shared)).toBe(0o660)
  expect((await call(shared, 'GET /v1/broadcasts/model/content')).text).toBe('weights')
  expect((await call(shared, 'GET /v1/status')).text).not.toContain(dir.path)
  const changes = [
    ...['stop', 'verify', 'broadcasts', 'drafts', 'drafts/any', 'tags/model/rollback'].map(
      (path) => `POST /v1/${path}`,
    ),
    ...['push', 'unpersist'].map((action) => `POST /v1/broadcasts/model/${action}`),
    'PUT /v1/tags/model',
    'DELETE /v1/broadcasts/model?force=true',
  ]
  for (const line of changes) expect((await call(shared, line)).status, line).toBe(403)
})

test('a node that has not joined is healthy but not ready, and publishes nothing', async () => {
  const port = await freePort()
  const bootstrap = [`/ip4/127.0.0.1/tcp/${await freePort()}`]
  await using cluster = await startCluster([
    { bootstrap, ready: false, env: { BCASTD_HTTP_LISTEN: `127.0.0.1:${port}` } },
  ])
  const [node] = cluster.nodes
  const get = (path: string, host = 'localhost') => send({ host: '127.0.0.1', port, path, headers: { host } })

  expect([(await get('/healthz')).status, (await get('/readyz')).status]).toEqual([200, 503])
  expect((await get('/metrics')).text).toMatch(/^bcastd_ready 0$/m)
  expect((await get('/')).headers['content-security-policy']).toContain("default-src 'none'")
  expect((await get('/overview.json')).text).not.toContain(node.home)
  expect((await get('/overview.json', 'rebound.example.com')).status).toBe(403)
  expect((await get('/v1/status')).status).toBe(404)

  expect((await call(node.socket, 'POST /v1/broadcasts', 'x')).json().error.code).toBe('unreachable')
  expect((await node.status()).storeBytes).toBe(0)
})
