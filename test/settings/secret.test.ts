import { readdir, stat, writeFile } from 'node:fs/promises'
import { expect, test } from 'vitest'
import { loadSettings } from '../../src/settings/load.ts'
import { formatSecret, loadOrCreateSecret, parseSecret } from '../../src/settings/secret.ts'
import { scratch } from '../support/samples.ts'

const SECRET = '0123456789abcdef'.repeat(4)

function messageFrom(action: () => unknown): string {
  try {
    action()
  } catch (error) {
    return String(error)
  }
  throw new Error('it did not fail')
}

test('a founder creates the file once, for its user alone, and a joiner never does', async () => {
  await using dir = await scratch()
  const settings = { home: dir.path, secretFile: dir.join('bcastd', 'secret'), bootstrap: [] }
  const joiner = { ...settings, bootstrap: ['/ip4/127.0.0.1/tcp/4770'] }
  expect(() => loadOrCreateSecret(joiner, {})).toThrow('run "bcastd secret" on a member')

  const created = loadOrCreateSecret(settings, {})
  expect(loadOrCreateSecret(settings, {})).toEqual(created)
  expect((await stat(settings.secretFile)).mode & 0o777).toBe(0o600)
  expect(await readdir(dir.join('bcastd'))).toEqual(['secret'])
})

test('the variable wins, and then no file is made', async () => {
  await using dir = await scratch()
  const settings = { home: dir.path, secretFile: dir.join('secret'), bootstrap: [] }
  const secret = loadOrCreateSecret(settings, { BCASTD_SECRET: SECRET })
  expect(formatSecret(secret)).toBe(SECRET)
  expect(await readdir(dir.path)).toEqual([])
})

test('case, line ends and a byte order mark do not matter', () => {
  expect(formatSecret(parseSecret(`\uFEFF${SECRET.toUpperCase()}\r\n`))).toBe(SECRET)
})

test('no message repeats a secret, wherever it was pasted', async () => {
  await using dir = await scratch()
  const messages = [
    messageFrom(() => parseSecret(SECRET.slice(1))),
    messageFrom(() => loadSettings({ home: dir.path }, { BCASTD_BOOTSTRAP: SECRET })),
  ]
  for (const line of [`secret = "${SECRET}"`, `secret = ${SECRET}`, `secret_file = "${SECRET}"`, SECRET]) {
    await writeFile(dir.join('config.toml'), line)
    messages.push(messageFrom(() => loadSettings({ home: dir.path }, {})))
  }
  expect(messages[0]).toContain('must be 64 hex digits, but has 63')
  expect(messages.join()).not.toContain(SECRET.slice(1, 17))
})
