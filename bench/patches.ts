import { join } from 'node:path'
import { MIB } from '../src/content/limits.ts'
import { startCluster } from '../test/support/cluster.ts'
import type { TestNode } from '../test/support/node.ts'
import { sample } from '../test/support/samples.ts'
import { stepped } from '../test/support/versions.ts'
import { curl, Laps, peakMemory, RUNS, show, until, writeLarge } from './support.ts'

type Publish = (node: TestNode, path: string, filename: string) => Promise<{ name: string }>
type Fetch = (node: TestNode, name: string) => Promise<unknown>

const WAYS: Record<string, { publish: Publish; fetch: Fetch }> = {
  'command line': {
    publish: (node, path, filename) => node.json('publish', path, '--filename', filename),
    fetch: (node, name) => node.json('path', name),
  },
  library: {
    publish: async (node, path, filename) => (await node.client()).publish(path, { filename }),
    fetch: async (node, name) => (await node.client()).path(name),
  },
  HTTP: {
    publish: async (node, path, filename) =>
      JSON.parse((await curl(node, `-X POST -T ${path}`, `broadcasts?filename=${filename}`)).stdout),
    fetch: (node, name) => curl(node, '-o /dev/null', `broadcasts/${name}/content`),
  },
}

export const patches = () => measure(128, RUNS)
export const patchesLarge = () => measure(4096, 1)

/** A version in which 1% of the 16-bit elements have moved by one. It has a base if it has the first one's file name. */
async function measure(mib: number, runs: number) {
  await using cluster = await startCluster(2)
  const [origin, receiver] = cluster.nodes
  const file = join(cluster.dir, 'model.bin')
  const chunkAt = (index: number) => sample(MIB, index)
  await receiver.json('path', (await origin.json('publish', await writeLarge(file, mib, chunkAt))).name)
  const laps = new Laps()
  const trial = async (what: string, { publish, fetch }: (typeof WAYS)[string], filename: string) => {
    const { name } = await laps.time(`publish ${mib} MiB, ${what}`, () => publish(origin, file, filename))
    const before = (await origin.status()).sentBytes
    await laps.time(`  then fetch it, ${what}`, () => fetch(receiver, name))
    const sentBytes = (await origin.status()).sentBytes - before
    await origin.json('destroy', name)
    await until(async () => (await receiver.status()).storeBytes < 1.1 * mib * MIB)
    return sentBytes
  }

  await writeLarge(file, mib, (index) => stepped(chunkAt(index), `step ${index}`))
  let sentBytes = 0
  for (let run = 0; run < runs; run++) {
    for (const [way, calls] of Object.entries(WAYS)) {
      await trial(`${way}, no base`, calls, 'other.bin')
      sentBytes = await trial(`${way}, with a patch`, calls, 'model.bin')
    }
  }
  await writeLarge(file, mib)
  for (let run = 0; run < runs; run++) await trial('unrelated to its base', WAYS['command line'], 'model.bin')

  laps.show()
  show('sent with a patch', `${((100 * sentBytes) / (mib * MIB)).toFixed(2)}%`)
  show('peak memory: publisher, receiver', cluster.nodes.map(({ pid }) => peakMemory(pid)).join(', '))
}
