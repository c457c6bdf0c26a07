import type { TagMove } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import { checkTag, isTag } from '../../content/reference.ts'
import { REF_HELP } from '../arguments.ts'
import type { Context } from '../context.ts'
import type { Column } from '../terminal/table.ts'
import { shortDigest, shortPeer } from '../terminal/text.ts'

const COLUMNS: Column<TagMove>[] = [
  { title: 'MOVE', cell: ({ sequence }) => sequence, align: 'right' },
  { title: 'NAME', cell: ({ name }) => name },
  { title: 'DIGEST', cell: ({ digest }) => shortDigest(digest), spare: 2 },
  { title: 'BY', cell: ({ movedBy }) => shortPeer(movedBy), spare: 1 },
  { title: 'AT', cell: ({ movedAt }) => movedAt },
]
const CONFLICTS: Column<TagMove> = { title: 'NOTE', cell: conflictNote }
const CONFLICTS_SHOWN = 5

function conflictNote({ sequence, conflictsWith }: TagMove): string {
  if (!conflictsWith) return ''
  const more = conflictsWith.length > CONFLICTS_SHOWN ? ' and more' : ''
  const shown = conflictsWith
    .slice(0, CONFLICTS_SHOWN)
    .map((other) => (other === sequence ? `another ${other}` : other))
  return `conflicts with ${shown.join(', ')}${more}`
}

export function addTag(context: Context): void {
  context
    .command('tag <tag> [ref]', 'move a tag, or show where it has pointed', {
      details: `After a move it prints the name that the tag now means. ${REF_HELP}`,
      examples: ['bcastd tag prod broadcast_3', 'bcastd tag prod --rollback', 'bcastd tag prod'],
    })
    .option('--rollback', 'point it at its previous broadcast')
    .action(async (tag: string, ref: string | undefined, { rollback }: { rollback?: boolean }) => {
      const { output, signal } = context
      if (rollback && ref !== undefined) throw new BcastdError('usage', 'give a broadcast or --rollback, not both')
      if (ref !== undefined && !isTag(tag) && isTag(ref)) {
        throw new BcastdError(
          'usage',
          `${JSON.stringify(tag)} cannot be a tag: give the tag first, and then the broadcast`,
        )
      }
      checkTag(tag)
      const cluster = await context.connect()
      if (!rollback && ref === undefined) {
        const moves = await cluster.history(tag, { signal })
        const columns = moves.some(({ conflictsWith }) => conflictsWith) ? [...COLUMNS, CONFLICTS] : COLUMNS
        return output.list(moves, columns, `${tag} has never been set`)
      }
      const move = await (ref === undefined ? cluster.rollback(tag, { signal }) : cluster.tag(tag, ref, { signal }))
      output.result(move, () => [move.name])
    })
}
