import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Connection, daemonLost } from '../../src/client/connection.ts'
import { get } from '../../src/client/output/get.ts'
import { startCluster } from '../support/cluster.ts'

test('a get that loses its manifest to a destroy says that it was destroyed', async () => {
  await using cluster = await startCluster(1)
  const [node] = cluster.nodes
  const { name } = await node.publish('short-lived')

  class Overtaken extends Connection {
    async *events(call) {
      for await (const event of super.events<any>(call)) {
        await node.json('destroy', name)
        await expect.poll(() => existsSync(event.folder)).toBe(false)
        yield event
      }
    }
  }
  const connection = new Overtaken(node.socket, daemonLost)

  await expect(get(connection, name, { output: join(cluster.dir, 'out') })).rejects.toMatchObject({ code: 'destroyed' })
  connection.close()
})
