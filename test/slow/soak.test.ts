import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'

test('45 seconds of work under faults break no promise', async () => {
  const soak = promisify(execFile)('test/soak/isolated.sh', ['--minutes', '0.75', '--seed', '1'])
  const { stdout, stderr } = await soak.catch((failure) => failure)
  expect(stdout + stderr).toMatch(/^violations: 0$/m)
  expect(stdout).toMatch(/^faults: (?=.*kill)(?=.*freeze)(?=.*partition)(?=.*missing store)(?=.*older database)/m)
  expect(stdout).toMatch(/^operations: (?=.*slow read)(?=.*path and spoil)(?=.*with a ttl)/m)
  expect(stdout).toMatch(/^patches: [1-9]\d* made, [1-9]\d* fetched/m)
  expect(stdout).toMatch(/^links read whole: \d{2}/m)
  expect(stdout).toMatch(/^fetches that had to succeed: \d{3}/m)
})
