// What a node's start, a newcomer's joining and their memory cost at a usual size, and at ten times that.
import { join } from 'node:path'
import { BLOCK_SIZE, MIB } from '../src/content/limits.ts'
import { facts, seed, signed } from '../test/catalog/support.ts'
import { startCluster } from '../test/support/cluster.ts'
import { writeManyFiles } from '../test/support/many-files.ts'
import type { TestNode } from '../test/support/node.ts'
import { sample } from '../test/support/samples.ts'
import { usageOf } from '../test/support/usage.ts'
import { announced, ms, shell, show, time, writeLarge } from './support.ts'

/** `fill` gives the node its contents, and may return a name for the newcomer to fetch. */
async function measure(what: string, usual: number, fill: (node: TestNode, count: number) => Promise<string | void>) {
  for (const count of [usual, 10 * usual]) {
    await using cluster = await startCluster(1)
    const [node] = cluster.nodes
    const peak = ({ pid }: TestNode) => `peak ${usageOf(pid)!.peakMiB} MiB`
    const name = await fill(node, count)
    show(`${count.toLocaleString('en')} ${what}`, node.running ? `publisher's ${peak(node)}` : '')
    await node.stop()
    show('  start', `${ms(await time(() => node.start()))}, ${peak(node)}`)
    const newcomer = await cluster.prepare()
    show('  a newcomer, until it is ready', `${ms(await time(() => newcomer.start()))}, ${peak(newcomer)}`)
    show('  then until the DHT has every record', ms(await time(() => announced([node]))))
    if (name) show('  its fetch', `${ms(await time(() => newcomer.json('path', name)))}, ${peak(newcomer)}`)
    // Node's own rm holds every entry in memory at once.
    await Promise.all([node.stop(), newcomer.stop()])
    await shell('rm -rf "$1"', cluster.dir)
  }
}

export const growthOfFiles = () =>
  measure('files', 20_000, async (node, count) => {
    writeManyFiles(node.dir, count)
    return (await node.json('publish', node.dir)).name
  })

export const growthOfPieces = () =>
  measure('pieces of one block', 2048, async (node, count) => {
    await node.restart({ env: { BCASTD_PIECE_SIZE: `${BLOCK_SIZE}` } })
    const file = await writeLarge(join(node.dir, 'large.bin'), (count * BLOCK_SIZE) / MIB)
    return (await node.json('publish', file)).name
  })

export const growthOfBroadcasts = () =>
  measure('broadcasts', 1000, async (node, count) => {
    const client = await node.client()
    for (let first = 0; first < count; first += 10) {
      await Promise.all(Array.from({ length: 10 }, (_, index) => client.publish(sample(100, first + index))))
    }
  })

export const growthOfHistory = () =>
  measure('tombstones and tag moves', 10_000, async (node, count) => {
    await node.stop()
    const history = Array.from({ length: count / 2 }, (_, number) => [
      signed({ type: 'destruction', number, digest: facts(number).digest }),
      signed({
        type: 'move',
        number,
        digest: facts(number).digest,
        tag: 'model',
        sequence: number + 1,
        rollback: false,
      }),
    ])
    await seed(node.home, history.flat())
    show('indexing a home of the first format', ms(await time(() => node.start())))
  })
