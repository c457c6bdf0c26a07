import type { FollowStatus, Status } from '../../api/types.ts'
import { showSize } from '../../base/sizes.ts'
import type { Context } from '../context.ts'
import { failedOutput, hookStates } from '../terminal/hook-output.ts'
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

function describeFollow({ tag, state, wanted, current, error, hooks }: FollowStatus): string {
  const staysAt = current && current.name !== wanted?.name && `still at ${current.name}`
  const detail = error ?? hookStates(hooks.filter(({ name }) => name === wanted?.name))
  return [`${tag}: ${wanted ? `${wanted.name} ` : ''}${state}`, staysAt, detail].filter(Boolean).join('; ')
}

/** After an upgrade, this is how people see that the daemon is still an old one, which lists no follows. */
const describe = ({ follows = [], ...status }: Omit<Status, 'follows'> & Partial<Status>): string[] => [
  ...facts({
    state: status.ready ? 'ready' : `not ready: ${status.waitingFor ?? 'joining'}`,
    'peer id': status.peerId,
    addresses: status.addresses,
    peers: status.peers,
    zone: status.zone,
    labels: pairs(status.labels),
    follows: follows.map(describeFollow),
    store: showSize(status.storeBytes),
    traffic: `${showSize(status.sentBytes)} sent, ${showSize(status.receivedBytes)} received`,
    announcing: status.unannounced > 0 ? count(status.unannounced, 'record') : undefined,
    version: status.version,
    pid: status.pid,
  }),
  ...follows.flatMap(({ hooks }) => failedOutput('this node', hooks)),
]
