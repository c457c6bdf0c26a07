import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { freePort, startCluster } from '../support/cluster.ts'
import { send } from './support.ts'

async function startWatched() {
  const [cluster, port] = [await startCluster(1), await freePort()]
  const cure = join(cluster.dir, 'cure')
  const follow = [{ tag: 'prod', check: `grep good "$BCASTD_FOLLOW_PATH" || ls ${cure}`, exec: 'true' }]
  const env = { BCASTD_HTTP_LISTEN: `${port}`, BCASTD_FOLLOW: JSON.stringify(follow), BCASTD_STALL_TIMEOUT: '1s' }
  const node = await cluster.add({ env })
  const text = async () => (await send({ host: '127.0.0.1', port, path: '/metrics' })).text
  const scrape = async (): Promise<Record<string, number>> =>
    Object.fromEntries([...(await text()).matchAll(/^(\w\S*) (\S+)$/gm)].map(([, series, value]) => [series, +value]))
  const origin = await cluster.nodes[0].client()
  return { cluster, origin, node, cure, text, scrape, [Symbol.asyncDispose]: () => cluster[Symbol.asyncDispose]() }
}

test("the metrics follow a tag's version, its hooks, and fetches that work and fail", async () => {
  await using watched = await startWatched()
  const { cluster, origin, node, cure, text, scrape } = watched
  expect(await scrape()).toMatchObject({ 'bcastd_follow_state{tag="prod",state="absent"}': 1 })

  const good = await origin.publish(Buffer.from('good'), { tag: 'prod' })
  await origin.push('prod')
  const bad = await origin.publish(Buffer.from('bad'), { tag: 'prod' })
  await expect(origin.push('prod')).rejects.toThrow(/check exited/)
  const failing = await scrape()
  expect(failing).toMatchObject({
    [`bcastd_follow_info{tag="prod",name="${good.name}",digest="${good.digest}"}`]: 1,
    'bcastd_follow_version{tag="prod"}': 0,
    'bcastd_follow_state{tag="prod",state="failed"}': 1,
    'bcastd_follow_state{tag="prod",state="ready"}': 0,
    'bcastd_hook_failing{tag="prod",hook="check"}': 1,
    'bcastd_hook_failing{tag="prod",hook="exec"}': 0,
    'bcastd_hook_runs_total{tag="prod",hook="check",result="passed"}': 1,
    'bcastd_hook_runs_total{tag="prod",hook="exec",result="passed"}': 1,
    'bcastd_fetch_failures_total{code="unreachable"}': 0,
    bcastd_follows_behind: 1,
    bcastd_fetch_duration_seconds_count: 2,
  })
  expect(failing['bcastd_hook_runs_total{tag="prod",hook="check",result="failed"}']).toBeGreaterThan(0)
  expect(failing.bcastd_fetch_duration_seconds_sum).toBeGreaterThan(0)
  expect(await text()).not.toContain(cure)

  await writeFile(cure, '')
  await expect.poll(scrape).toMatchObject({
    [`bcastd_follow_info{tag="prod",name="${bad.name}",digest="${bad.digest}"}`]: 1,
    'bcastd_follow_version{tag="prod"}': 1,
    'bcastd_hook_failing{tag="prod",hook="check"}': 0,
    bcastd_follows_behind: 0,
  })
  expect(await text()).not.toContain(good.digest)

  const lost = await origin.publish(Buffer.from('lost'))
  await expect.poll(async () => (await node.json('ls')).length).toBe(3)
  await cluster.nodes[0].stop()
  expect(await node.run('get', lost.name)).toMatchObject({ code: 5 })
  expect(await scrape()).toMatchObject({ 'bcastd_fetch_failures_total{code="unreachable"}': 1 })
})

test('every series that an alert names is exported, and the manual lists every metric', async () => {
  await using watched = await startWatched()
  await watched.origin.publish(Buffer.from('good'), { tag: 'prod' })
  await watched.origin.push('prod')
  const exported = Object.keys(await watched.scrape())

  const rules = await readFile('configs/prometheus/alerts.yaml', 'utf8')
  const selectors = [...rules.matchAll(/(bcastd_\w+)(?:\{(.*?)\})?/g)]
  expect(selectors.length).toBeGreaterThan(0)
  for (const [selector, name, labels = ''] of selectors) {
    const matches = (series: string) =>
      series.split('{')[0] === name && labels.split(/, */).every((label) => series.includes(label))
    expect(exported.some(matches), selector).toBe(true)
  }

  const manual = await readFile('docs/monitoring.md', 'utf8')
  for (const [name] of (await watched.text()).matchAll(/(?<=^# TYPE )\w+/gm))
    expect(manual).toMatch(RegExp(`\`${name}[\`{]`))
})
