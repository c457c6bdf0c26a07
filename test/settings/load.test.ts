import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { GIB, MIB } from '../../src/content/limits.ts'
import { loadSettings } from '../../src/settings/load.ts'
import { type Environment, findHome, socketFor } from '../../src/settings/paths.ts'
import { KEYS } from '../../src/settings/schema.ts'
import { scratch } from '../support/samples.ts'

const user = { HOME: '/home/ada' }
const fromVariables = (env: Environment) => loadSettings({}, { ...user, ...env })

async function fromFile(content: string | Buffer) {
  await using dir = await scratch()
  await writeFile(dir.join('config.toml'), content)
  return loadSettings({ home: dir.path }, user)
}

test("the defaults lie in the user's XDG directories", () => {
  expect(fromVariables({})).toMatchObject({
    home: '/home/ada/.local/share/bcastd',
    secretFile: '/home/ada/.config/bcastd/secret',
    pieceSize: 4 * MIB,
    stallTimeoutMs: 30_000,
    listen: undefined,
    store: { dir: '/home/ada/.local/share/bcastd/store', maxSize: Infinity, cacheSize: 32 * MIB },
    http: { listen: undefined },
  })
  expect(findHome(undefined, { ...user, XDG_DATA_HOME: '/data' })).toBe('/data/bcastd')
})

test('a flag beats a variable, which beats the file, key by key', async () => {
  await using dir = await scratch()
  await writeFile(dir.join('config.toml'), 'zone = "file"\nbootstrap = "file:1"\n[limit]\nupload = 1\ndownload = 2')
  const env = {
    BCASTD_HOME: dir.path,
    BCASTD_ZONE: 'variable',
    BCASTD_BOOTSTRAP: 'variable:1',
    BCASTD_LIMIT_UPLOAD: '3',
  }
  expect(loadSettings({ bootstrap: ['flag:1'] }, env)).toMatchObject({
    bootstrap: ['/dns/flag/tcp/1'],
    zone: 'variable',
    limit: { upload: 3, download: 2 },
  })
})

test('lists and tables have variables too', () => {
  const settings = fromVariables({
    BCASTD_BOOTSTRAP: '10.0.0.1:1, 10.0.0.2:2',
    BCASTD_LABELS: 'role=gpu, rack=a=1',
    BCASTD_FOLLOW: 'prod=~/model,canary',
    BCASTD_LANE_ENABLED: 'no',
    BCASTD_HTTP_LISTEN: '9470',
  })
  expect(settings).toMatchObject({
    bootstrap: ['/ip4/10.0.0.1/tcp/1', '/ip4/10.0.0.2/tcp/2'],
    labels: { role: 'gpu', rack: 'a=1' },
    follow: [{ tag: 'prod', link: '/home/ada/model' }, { tag: 'canary' }],
    lane: { enabled: false },
    http: { listen: { host: '127.0.0.1', port: 9470 } },
  })
  expect(fromVariables({ BCASTD_FOLLOW: '[{"tag":"a","exec":["x"]}]' }).follow).toEqual([
    { tag: 'a', exec: ['x'], timeoutMs: 600_000 },
  ])
})

test("a file's paths start from the file, and a command in one string goes to the shell", async () => {
  const settings = await fromFile('[[follow]]\ntag = "prod"\nlink = "current"\nexec = "echo a > b"')
  expect(settings.follow).toEqual([
    { tag: 'prod', link: join(settings.home, 'current'), exec: ['/bin/sh', '-c', 'echo a > b'], timeoutMs: 600_000 },
  ])
})

test('a file saved on Windows reads the same', async () => {
  const settings = await fromFile('\uFEFFzone = "é"\r\n[store]\r\nmax_size = "10 GiB"\r\n')
  expect(settings).toMatchObject({ zone: 'é', store: { maxSize: 10 * GIB } })
})

test.for<[string | Buffer, string]>([
  [Buffer.from('\uFEFFzone = "a"', 'utf16le'), 'saved as UTF-16'],
  [Buffer.from('zone = "é"', 'latin1'), 'save it as UTF-8'],
  ['[store]\nmaxsize = "1g"', 'unknown setting "store.maxsize": did you mean store.max_size?'],
  ['max_size = "1g"', 'did you mean store.max_size?'],
  ['[stor]\nmax_size = "1g"', 'did you mean store?'],
  ['[store]\nzone = "a"', 'did you mean zone, above the first [heading]?'],
  ['[[follow]]\ntga = "a"', 'did you mean follow.tag?'],
  ['[follow]\ntag = "a"', 'head each one [[follow]]'],
  ['[[follow]]\ntag = "broadcast_3"', 'cannot be a tag'],
  ['\n[store]\nmax_size = 10GB', 'need quotes'],
  ['zone: a', 'must be TOML'],
  ['zone = “a”', 'curly quotes'],
  ['piece_size = "4MB"', 'piece_size: "4MB" is 4000000 bytes'],
  ['limit.upload = 0', 'write "unlimited"'],
  ['store = "/data"', 'store: expected a table'],
])('a mistake in the file is named: %s', async ([content, message]) => {
  await expect(fromFile(content)).rejects.toMatchObject({ code: 'usage', message: expect.stringContaining(message) })
})

test('a wrong variable is named, and those of other programs are left alone', () => {
  expect(() => fromVariables({ BCASTD_STORE_MAX_SIZE: 'lots' })).toThrow('BCASTD_STORE_MAX_SIZE: "lots" is not a size')
  expect(() => fromVariables({ BCASTD_STORE_MAXSIZE: '1g' })).toThrow('did you mean BCASTD_STORE_MAX_SIZE?')
  expect(() => fromVariables({ BCASTD_PORT: 'tcp://x', BCASTD_SERVICE_HOST: 'x', BCASTD_NAME: 'x' })).not.toThrow()
})

test('a settings file that was asked for must exist', () => {
  expect(() => loadSettings({ config: '/no/such.toml' }, user)).toThrow('cannot read the settings file /no/such.toml')
})

test("what a group may use lies apart from the node's keys", () => {
  const shared = { BCASTD_HOME: '/var/lib/node', BCASTD_SOCKET_GROUP: '4770', BCASTD_STORE_DIR: '/srv/store' }
  expect(fromVariables(shared).socket).toMatchObject({ groupId: 4770, shared: '/srv/store/shared.sock' })
  for (const dir of ['', '/var/lib/node/store', '/var/lib', '/home/ada/.config']) {
    expect(() => fromVariables({ ...shared, BCASTD_STORE_DIR: dir })).toThrow('set store.dir')
  }
  expect(() => fromVariables({ ...shared, BCASTD_SOCKET_PATH: '/var/lib/node/s' })).toThrow('set socket.path')
  expect(() => fromVariables({ ...shared, BCASTD_SOCKET_GROUP: 'no-such-group' })).toThrow('is not in /etc/group')
})

test('a home that is named wins over BCASTD_SOCKET', () => {
  expect(socketFor({}, { BCASTD_SOCKET: '/run/s', BCASTD_HOME: '/a' })).toBe('/run/s')
  expect(socketFor({ home: '/b' }, { BCASTD_SOCKET: '/run/s' })).toBe('/b/control.sock')
})

test('the sample file loads with every line switched on, and it and the manual cover every key', async () => {
  const sample = await readFile('configs/config.toml', 'utf8')
  const manual = await readFile('docs/settings.md', 'utf8')
  const switchedOn = sample.replaceAll(/^#(?=\S)/gm, '').replace('"bcastd-readers"', '4770')
  expect((await fromFile(switchedOn)).follow).toHaveLength(1)
  for (const key of KEYS) {
    expect(switchedOn).toMatch(new RegExp(`^(${key.split('.').at(-1)} =|\\[+${key}\\])`, 'm'))
    expect(manual).toContain(`\`${key}\``)
  }
})

test('a follow takes a check and a time limit', async () => {
  const followWith = async (line: string) => (await fromFile(`[[follow]]\ntag = "prod"\n${line}`)).follow[0]
  expect(await followWith('check = ["vet", "-q"]\ntimeout = 90')).toMatchObject({
    check: ['vet', '-q'],
    timeoutMs: 90_000,
  })
  expect(await followWith('timeout = "unlimited"')).toMatchObject({ timeoutMs: Infinity })
  expect((await followWith("check = '''\r\ncd /\r\nls'''\r\n")).check).toEqual(['/bin/sh', '-c', 'cd /\nls'])
  await expect(followWith('timeout = 0')).rejects.toThrow(/follow.timeout: .* between 1ms and 24d/)
  await expect(followWith('chek = "vet"')).rejects.toThrow(/did you mean follow.check/)
  expect(() => fromVariables({ BCASTD_HTTP_HOOK_OUTPUT: 'true' })).toThrow(/expected owner, anyone or nobody/)
})
