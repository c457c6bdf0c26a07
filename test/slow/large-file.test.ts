import { execFile } from 'node:child_process'
import { open } from 'node:fs/promises'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { GIB, MIB } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import { spawnCommand } from '../support/command.ts'
import type { TestNode } from '../support/node.ts'
import { sample } from '../support/samples.ts'
import { usageOf } from '../support/usage.ts'

/** No two pieces are alike, and none compresses. */
async function writeSample(path: string, size: number): Promise<void> {
  await using file = await open(path, 'w')
  for (let at = 0; at < size; at += 16 * MIB) await file.writeFile(sample(Math.min(16 * MIB, size - at), at))
}

async function peakOfCommand({ dir, env }: TestNode, ...args: string[]): Promise<number> {
  const { code, stderr } = await spawnCommand(args, { cwd: dir, env, wrapper: ['time', '--format=%M'] }).finished
  expect(code, stderr).toBe(0)
  return Math.round(Number(stderr.trim().split('\n').at(-1)) / 1024)
}

/** Sends a file from one new daemon to another, and returns each process's peak resident MiB. */
async function peaksFor(size: number): Promise<Record<string, number>> {
  // Left to itself, a daemon may start its workers for one size and not for the other.
  await using cluster = await startCluster(2, { env: { BCASTD_THREADS: '2' } })
  const [sender, receiver] = cluster.nodes
  const [source, copy] = cluster.nodes.map(({ dir }) => join(dir, 'large.bin'))
  await writeSample(source, size)
  const publish = await peakOfCommand(sender, 'publish', source)
  const get = await peakOfCommand(receiver, 'get', 'broadcast_0')
  await promisify(execFile)('cmp', [source, copy])
  return { publish, get, sender: usageOf(sender.pid)!.peakMiB, receiver: usageOf(receiver.pid)!.peakMiB }
}

test('4 GiB and a byte arrive identical, in about the memory that 400 MiB take', async ({ annotate }) => {
  const small = await peaksFor(400 * MIB)
  const large = await peaksFor(4 * GIB + 1)
  await annotate(`peak MiB: ${JSON.stringify({ small, large })}`)
  for (const [process, peak] of Object.entries(large)) {
    expect.soft(peak, process).toBeLessThan(Math.min(300, 1.25 * small[process] + 16))
  }
})
