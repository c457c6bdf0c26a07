import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { type Browser, chromium } from 'playwright-core'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { freePort, startCluster } from '../support/cluster.ts'
import { sample } from '../support/samples.ts'

const NOBODY = 65534
const OFFLINE = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
]

function launchChromium() {
  const executablePath = process.env.PATH?.split(delimiter)
    .map((directory) => join(directory, 'chromium'))
    .find((path) => existsSync(path))
  if (!executablePath) throw new Error('this test needs chromium on the PATH')
  return chromium.launch({ executablePath, args: OFFLINE })
}

async function openPage(browser: Browser, port: number) {
  const page = await browser.newPage()
  const complaints: string[] = []
  page
    .on('console', (message) => complaints.push(message.text()))
    .on('pageerror', (error) => complaints.push(error.message))
  await page.goto(`http://127.0.0.1:${port}/`)
  return { page, complaints, textOf: (selector: string) => expect.poll(() => page.locator(selector).innerText()) }
}

test('the page follows a rollout live, and shows names as text', async () => {
  const port = await freePort()
  const markup = '<img src=x onerror=alert(1)>'
  await using cluster = await startCluster([
    { env: { BCASTD_HTTP_LISTEN: `127.0.0.1:${port}`, BCASTD_PIECE_SIZE: '256KiB' } },
    { env: { BCASTD_LIMIT_DOWNLOAD: '1MB/s' } },
  ])
  const origin = await cluster.nodes[0].client()
  const { name } = await origin.publish(sample(8 * MIB), { filename: markup, tag: 'model' })
  const newest = await origin.publish(sample(10))

  await using browser = await launchChromium()
  const { page, complaints, textOf } = await openPage(browser, port)

  await textOf('#map-summary').toContain(newest.name)
  await textOf('#broadcasts').toContain(markup)
  await textOf('#peers').toContain(cluster.nodes[1].peerId.slice(-6))
  expect(await page.locator('img').count()).toBe(0)

  await page.getByRole('link', { name }).click()
  await textOf('#map-summary').toBe(`${name} · 32 pieces · ready on 1 of 2 nodes`)
  const pushing = origin.push(name)
  await expect.poll(() => page.locator('.pieces.fetching .all').count()).toBeGreaterThan(0)
  await pushing
  await textOf('#map-summary').toContain('ready on 2 of 2')
  expect(await page.locator('.pieces .all').count()).toBe(64)
  expect(complaints).toEqual([])

  await cluster.nodes[1].kill()
  await textOf('#map-rows').toContain('silent')
  await cluster.nodes[0].stop()
  await textOf('#problem').toContain('out of date')
})

test("the page shows tags and other nodes' failing hooks, with their output as text", async () => {
  const port = await freePort()
  const markup = '</pre><img src=x onerror=alert(1)>'
  const following = (hook: string) => {
    const follow = [{ tag: 'prod', [hook]: 'cat "$BCASTD_FOLLOW_PATH"; grep -q good "$BCASTD_FOLLOW_PATH"' }]
    return { env: { BCASTD_FOLLOW: JSON.stringify(follow) } }
  }
  await using cluster = await startCluster([
    { env: { BCASTD_HTTP_LISTEN: `${port}` } },
    following('check'),
    following('exec'),
  ])
  const origin = await cluster.nodes[0].client()
  const good = await origin.publish(Buffer.from('good'), { tag: 'prod' })
  await using browser = await launchChromium()
  const { page, complaints, textOf } = await openPage(browser, port)
  await textOf('#tags').toMatch(RegExp(`prod\\s+${good.name}\\s+2 of 2 ready`))
  expect(await page.locator('#failing').isVisible()).toBe(false)

  const bad = await origin.publish(Buffer.from(`first line\n${markup}`), { tag: 'prod' })
  await origin.publish(Buffer.from('newer'), { tag: 'unfollowed' })
  await textOf('#alarm').toBe('2 failing')
  await textOf('#tags').toMatch(/0 of 2 ready\s*2 failed\s+unfollowed/)
  for (const [node, hook, isAt] of [
    [cluster.nodes[1], 'check', good],
    [cluster.nodes[2], 'exec', bad],
  ] as const) {
    const row = `#failures tr:has-text("${node.peerId.slice(-6)}")`
    await textOf(row).toMatch(RegExp(`${isAt.name}\\s+${hook}\\s*${bad.name}: exited with 1`))
    await textOf(`${row} pre`).toBe(`first line\n${markup}`)
  }
  expect(await page.locator('img').count()).toBe(0)

  await origin.rollback('prod')
  await textOf('#tags').toContain('2 of 2 ready')
  expect(await page.locator('#failing').isVisible()).toBe(false)
  expect(complaints).toEqual([])
})

test.skipIf(process.getuid?.() !== 0)(
  "another user of the machine does not get a hook's output from the page",
  async () => {
    const port = await freePort()
    const follow = JSON.stringify([{ tag: 'prod', exec: 'echo token; false' }])
    await using cluster = await startCluster([{ env: { BCASTD_HTTP_LISTEN: `${port}`, BCASTD_FOLLOW: follow } }])
    await cluster.nodes[0].publish('one', '--tag', 'prod')
    const seenBy = (uid: number) =>
      String(execFileSync('curl', ['-qsS', '--noproxy', '*', `http://127.0.0.1:${port}/tags.json`], { uid, cwd: '/' }))
    await expect.poll(() => seenBy(0)).toContain('token')
    expect(seenBy(NOBODY)).toContain('exec exited with 1')
    expect(seenBy(NOBODY)).not.toContain('token')
  },
)
