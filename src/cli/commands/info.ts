import type { Info } from '../../api/types.ts'
import { showSize } from '../../base/sizes.ts'
import { REF_HELP } from '../arguments.ts'
import type { Context } from '../context.ts'
import { type Column, facts, table } from '../terminal/table.ts'
import { heldShare } from '../terminal/text.ts'

type File = Info['files'][number]

const COLUMNS: Column<File>[] = [
  { title: 'SIZE', cell: (file) => (file.type === 'file' ? showSize(file.size) : ''), align: 'right' },
  { title: 'PATH', cell: (file) => file.path + markOf(file) },
]

/** As `ls -F` marks them. */
function markOf({ type, executable, target }: File): string {
  if (type === 'link') return ` -> ${target}`
  if (type === 'directory') return '/'
  return executable ? '*' : ''
}

export function addInfo(context: Context): void {
  context
    .command('info <ref>', "show a broadcast's files, pieces and publisher", {
      details: REF_HELP,
      examples: ['bcastd info broadcast_3', 'bcastd info prod --json | jq .pieceIds'],
    })
    .action(async (ref: string) => {
      const cluster = await context.connect()
      const info = await cluster.info(ref, { signal: context.signal })
      context.output.result(info, () => describe(info))
    })
}

function describe(info: Info): string[] {
  const summary = facts({
    name: info.name,
    digest: info.digest,
    kind: info.encoding ? `${info.kind} (${info.encoding})` : info.kind,
    file: info.filename,
    size: `${showSize(info.size)} (${info.size} bytes)`,
    pieces: `${info.pieces} of up to ${showSize(info.pieceSize)}`,
    publisher: info.publisher,
    published: info.publishedAt,
    tags: info.tags.join(', '),
    'held here': heldShare(info),
    'pinned by': info.pins.join(', '),
  })
  const inside = info.files.filter(({ path }) => path !== '')
  return info.kind === 'directory' && inside.length > 0 ? [...summary, '', ...table(COLUMNS, inside)] : summary
}
