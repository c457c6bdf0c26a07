import { expect, test } from 'vitest'
import { MIB } from '../../src/content/limits.ts'
import { startCluster } from '../support/cluster.ts'
import { sample } from '../support/samples.ts'
import { outputsOf, untilReceived } from '../support/transfers.ts'

const SILENT = expect.stringContaining('the daemon does not answer')

test('calls to a frozen daemon fail, while one that a live daemon keeps waiting goes on', async () => {
  await using cluster = await startCluster([{}, { env: { BCASTD_LIMIT_DOWNLOAD: '1MiB/s' } }])
  const [live, frozen] = cluster.nodes
  const [liveClient, frozenClient] = [await live.client(), await frozen.client()]
  const patient = liveClient.open('later').value({ wait: '5m' })
  const { name } = await live.publish(sample(16 * MIB))
  const underWay = frozen.run('get', name)
  await untilReceived(frozen, MIB)

  frozen.freeze()
  await Promise.all([
    expect(underWay).resolves.toMatchObject({ code: 5, stderr: SILENT }),
    expect(frozen.run('status')).resolves.toMatchObject({ code: 5, stderr: SILENT }),
    expect(frozenClient.list()).rejects.toMatchObject({ code: 'unreachable', message: SILENT }),
    expect(frozenClient.publish(sample(MIB))).rejects.toMatchObject({ code: 'unreachable', message: SILENT }),
  ])
  expect(await outputsOf(frozen)).toEqual([])

  frozen.thaw()
  expect(await frozenClient.list()).toContainEqual(expect.objectContaining({ name }))
  await liveClient.broadcast('at last', { tag: 'later' })
  expect(await patient).toBe('at last')
}, 180_000)
