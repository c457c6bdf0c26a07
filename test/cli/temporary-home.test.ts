import { mkdirSync, readdirSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { startCluster } from '../support/cluster.ts'
import { soon } from '../support/transfers.ts'

test("a temporary node's home goes at the next one's run if it was killed, and stays while it lives", async () => {
  await using cluster = await startCluster(1)
  const [member] = cluster.nodes
  const { name } = await member.publish('small')
  const temporary = join(cluster.dir, 'tmp')
  mkdirSync(temporary)
  const visitor = await cluster.prepare({ bootstrap: [], env: { TMPDIR: temporary } })
  const visit = () => visitor.read(name, '--bootstrap', member.address)

  const waiting = visitor.spawn('get', 'broadcast_99', '--wait', '5m', '--bootstrap', member.address)
  await soon(() => readdirSync(temporary).flatMap((home) => readdirSync(join(temporary, home)))).toContain('store')
  const homes = readdirSync(temporary)
  waiting.kill('SIGSTOP')
  utimesSync(join(temporary, homes[0]), 0, 0)
  await visit()
  expect(readdirSync(temporary)).toEqual(homes)

  waiting.kill('SIGKILL')
  await waiting.finished
  await visit()
  expect(readdirSync(temporary)).toEqual([])
})
