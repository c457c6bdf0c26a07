import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { startCluster } from '../support/cluster.ts'
import type { TestNode } from '../support/node.ts'

/** The path of another major version's `node`. */
const OTHER_NODE = process.env.BCASTD_OTHER_NODE
/** Node 20 has no buffer larger than 4 GiB. */
const NEWER_NODE = process.version.startsWith('v20.') ? OTHER_NODE : process.execPath

async function runOn(runtime: string, { env }: TestNode, statement: string): Promise<string> {
  const program = `import { deepStrictEqual } from 'node:assert'
    import { connect } from './dist/index.js'
    import { awkwardValue } from './test/client/awkward-value.js'
    const cluster = await connect()
    ${statement}`
  return (await promisify(execFile)(runtime, ['--input-type=module', '-e', program], { env })).stdout.trim()
}

test.skipIf(!OTHER_NODE)('values cross between two versions of Node, both ways', async () => {
  await using cluster = await startCluster(2)
  const [here, there] = cluster.nodes
  for (const [writer, reader] of [
    [process.execPath, OTHER_NODE!],
    [OTHER_NODE!, process.execPath],
  ]) {
    const name = await runOn(writer, here, 'console.log((await cluster.broadcast(awkwardValue())).name)')
    const check = `deepStrictEqual(await cluster.open('${name}').value(), awkwardValue()); console.log('equal')`
    expect(await runOn(reader, there, check)).toBe('equal')
  }
})

// `Buffer.copy` cuts its offset to 32 bits on 24.11.1, among others.
test.skipIf(!NEWER_NODE)('bytes past 4 GiB arrive in their place', async () => {
  await using cluster = await startCluster(1)
  const marks = await runOn(
    NEWER_NODE!,
    cluster.nodes[0],
    `const sent = Buffer.alloc(2 ** 32 + 2 ** 20)
    const places = [0, 2 ** 31, 2 ** 32, sent.length - 1]
    places.forEach((place, index) => (sent[place] = index + 1))
    const bytes = await cluster.open((await cluster.publish(sent)).name).bytes()
    console.log(places.map((place) => bytes[place]).join())`,
  )
  expect(marks).toBe('1,2,3,4')
})
