import type { PeerSummary } from '../../api/types.ts'
import { showSize } from '../../base/sizes.ts'
import type { Context } from '../context.ts'
import type { Column } from '../terminal/table.ts'
import { pairs, shortPeer, withoutPeerId } from '../terminal/text.ts'

const COLUMNS: Column<PeerSummary>[] = [
  { title: 'PEER', cell: ({ peerId }) => (process.stdout.isTTY ? shortPeer(peerId) : peerId) },
  { title: 'ADDRESS', cell: ({ addresses }) => withoutPeerId(addresses[0] ?? '') },
  { title: 'VERSION', cell: ({ version }) => version },
  { title: 'CARRIER', cell: ({ carrier }) => carrier },
  { title: 'SENT', cell: ({ sentBytes }) => showSize(sentBytes), align: 'right', spare: 1 },
  { title: 'RECEIVED', cell: ({ receivedBytes }) => showSize(receivedBytes), align: 'right', spare: 1 },
  { title: 'ZONE', cell: ({ zone }) => zone, spare: 2 },
  { title: 'LABELS', cell: ({ labels }) => pairs(labels), spare: 3 },
  { title: 'INCOMPATIBLE', cell: ({ incompatible }) => incompatible, claims: 24 },
]

export function addPeers(context: Context): void {
  context
    .command('peers', 'list the members that this node is connected to', { examples: ['bcastd peers'] })
    .action(async () => {
      const { output, signal } = context
      const cluster = await context.connect()
      const peers = await cluster.peers({ signal })
      output.list(peers, COLUMNS, 'no peers: "bcastd status" shows the addresses that others can join through')
    })
}
