import type { Status } from '../../api/types.ts'
import { showSize } from '../../base/sizes.ts'
import type { Context } from '../context.ts'
import { facts } from '../terminal/table.ts'
import { count, pairs } from '../terminal/text.ts'

export function addStatus(context: Context): void {
  context
    .command('status', "show the daemon's state", { examples: ['bcastd status', 'bcastd status --json | jq .ready'] })
    .action(async () => {
      const cluster = await context.connect()
      const status = await cluster.status({ signal: context.signal })
      context.output.result(status, () => describe(status))
    })
}

const describe = (status: Status): string[] =>
  facts({
    state: status.ready ? 'ready' : `not ready: ${status.waitingFor ?? 'joining'}`,
    'peer id': status.peerId,
    addresses: status.addresses,
    peers: status.peers,
    zone: status.zone,
    labels: pairs(status.labels),
    store: showSize(status.storeBytes),
    traffic: `${showSize(status.sentBytes)} sent, ${showSize(status.receivedBytes)} received`,
    announcing: status.unannounced > 0 ? count(status.unannounced, 'record') : undefined,
    version: status.version,
    pid: status.pid,
  })
