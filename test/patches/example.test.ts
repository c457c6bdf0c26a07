import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { isolatedEnvironment } from '../support/command.ts'
import { scratch } from '../support/samples.ts'

test('the training example runs, and its followers fetch patches after the first checkpoint', async () => {
  await using dir = await scratch()
  const env = isolatedEnvironment(dir.path)
  const { stdout } = await promisify(execFile)(process.execPath, ['examples/training/main.js'], { env })

  const percents = Array.from(stdout.matchAll(/fetched .* \((.*)%\)/g), ([, percent]) => Number(percent))
  expect(percents).toHaveLength(12)
  expect(Math.min(...percents.slice(0, 3))).toBeGreaterThan(50)
  expect(Math.max(...percents.slice(3))).toBeLessThan(3)
})
