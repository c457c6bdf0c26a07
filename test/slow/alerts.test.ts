import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { freePort, startCluster } from '../support/cluster.ts'

const RULES = 'configs/prometheus/alerts.yaml'
const CASES = 'test/slow/alerts.test.yaml'

const promtool = (args: string[], input?: string) => execFileSync('promtool', args, { input, encoding: 'utf8' })

test('each alert fires when it should, and only then', () => {
  expect(promtool(['check', 'rules', RULES])).toContain('SUCCESS')
  expect(promtool(['test', 'rules', CASES])).toContain('SUCCESS')
  const named = (file: string, pattern: RegExp) => new Set(readFileSync(file, 'utf8').match(pattern))
  expect(named(CASES, /(?<=alertname: )\w+/g)).toEqual(named(RULES, /(?<=alert: )\w+/g))
})

test("a follower's metrics pass promtool's checks", async () => {
  const port = await freePort()
  const follow = JSON.stringify([{ tag: 'team/model:v1+a', check: 'true', exec: 'true' }])
  await using cluster = await startCluster([{ env: { BCASTD_HTTP_LISTEN: `${port}`, BCASTD_FOLLOW: follow } }])
  await cluster.nodes[0].publish('one', '--tag', 'team/model:v1+a', '--push')
  const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text()
  expect(metrics).toContain('bcastd_follow_info{tag="team/model:v1+a"')
  expect(promtool(['check', 'metrics'], metrics)).toBe('')
})
