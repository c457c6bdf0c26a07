import type { Listed } from '../../api/types.ts'
import { showSize } from '../../base/sizes.ts'
import type { Context } from '../context.ts'
import type { Column } from '../terminal/table.ts'
import { heldShare, shortDigest } from '../terminal/text.ts'

const COLUMNS: Column<Listed>[] = [
  { title: 'NAME', cell: (broadcast) => broadcast.name },
  { title: 'DIGEST', cell: (broadcast) => shortDigest(broadcast.digest), spare: 3 },
  { title: 'SIZE', cell: (broadcast) => showSize(broadcast.size), align: 'right' },
  { title: 'HELD', cell: heldShare, align: 'right' },
  { title: 'PINS', cell: (broadcast) => broadcast.pins.join(','), spare: 2 },
  { title: 'TAGS', cell: (broadcast) => broadcast.tags.join(',') },
  { title: 'FILE', cell: (broadcast) => (broadcast.kind === 'value' ? '(value)' : broadcast.filename) },
]

export function addLs(context: Context): void {
  context
    .command('ls', "list the cluster's broadcasts", {
      details: 'Shows how much of each this node holds, and what pins it here.',
      examples: ['bcastd ls', "bcastd ls --json | jq -r '.[] | select(.held) | .name'"],
    })
    .action(async () => {
      const { output, signal } = context
      const cluster = await context.connect()
      const [broadcasts, { waitingFor }] = await Promise.all([cluster.list({ signal }), cluster.status({ signal })])
      output.list(
        broadcasts,
        COLUMNS,
        waitingFor ? 'no broadcasts known' : 'no broadcasts: make one with "bcastd publish PATH"',
      )
      if (waitingFor) output.notice(`this node has not joined its cluster, which may have more: ${waitingFor}`)
    })
}
