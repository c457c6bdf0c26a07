import { execFile } from 'node:child_process'
import { readdir, writeFile } from 'node:fs/promises'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { sample, scratch } from '../support/samples.ts'

test('the demo broadcasts a file of your own, and cleans up', async () => {
  await using dir = await scratch()
  await writeFile(dir.join('mine.bin'), sample(2 * MIB))
  const env = { ...process.env, TMPDIR: dir.path, INIT_CWD: dir.path }

  const { stdout } = await promisify(execFile)(process.execPath, ['scripts/demo.js', 'mine.bin'], { env })
  expect(stdout).toMatch(/receiver4 +2(\.\d+)? MiB/)
  expect(stdout).toContain('All 4 copies are identical')
  expect(await readdir(dir.path)).toEqual(['mine.bin'])
})
