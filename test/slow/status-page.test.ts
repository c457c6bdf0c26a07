import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'
import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { freePort, startCluster } from '../support/cluster.ts'
import { sample } from '../support/samples.ts'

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
  const page = await browser.newPage()
  const complaints: string[] = []
  page
    .on('console', (message) => complaints.push(message.text()))
    .on('pageerror', (error) => complaints.push(error.message))
  const textOf = (selector: string) => expect.poll(() => page.locator(selector).innerText())
  await page.goto(`http://127.0.0.1:${port}/`)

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
