import type { Holder } from '../../api/types.ts'
import type { Context } from '../context.ts'
import type { Column } from '../terminal/table.ts'
import { withoutPeerId } from '../terminal/text.ts'

const COLUMNS: Column<Holder>[] = [
  { title: 'PEER', cell: ({ peerId }) => peerId },
  { title: 'ADDRESSES', cell: ({ addresses }) => addresses.map(withoutPeerId).join(' ') },
]

export function addWhere(context: Context): void {
  context
    .command('where <ref>', 'ask the DHT who holds a broadcast or a piece', {
      details: 'Records can lag behind; "bcastd rollout" asks the nodes themselves.',
      examples: ['bcastd where broadcast_3', 'bcastd where broadcast_3_piece0'],
    })
    .action(async (ref: string) => {
      const cluster = await context.connect()
      const holders = await cluster.where(ref, { signal: context.signal })
      context.output.list(holders, COLUMNS, `the DHT lists no holder of ${ref}`)
    })
}
