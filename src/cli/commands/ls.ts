import type { Listed } from '../../api/types.ts'
import type { Context } from '../context.ts'
import type { Column } from '../terminal/table.ts'
import { heldShare, shortDigest, size } from '../terminal/text.ts'

const COLUMNS: Column<Listed>[] = [
  { title: 'NAME', cell: (broadcast) => broadcast.name },
  { title: 'DIGEST', cell: (broadcast) => shortDigest(broadcast.digest), spare: 3 },
  { title: 'SIZE', cell: (broadcast) => size(broadcast.size), align: 'right' },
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
      const cluster = await context.connect()
      const broadcasts = await cluster.list({ signal: context.signal })
      context.output.list(broadcasts, COLUMNS, 'no broadcasts: make one with "bcastd publish PATH"')
    })
}
