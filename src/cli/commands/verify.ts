import type { Verified } from '../../api/types.ts'
import { BcastdError } from '../../base/errors.ts'
import { showSize } from '../../base/sizes.ts'
import type { Context } from '../context.ts'
import type { Column } from '../terminal/table.ts'

const isBroken = ({ damaged, repaired, error }: Verified): boolean =>
  error !== null || (damaged.length > 0 && !repaired)

function stateOf(result: Verified): string {
  if (isBroken(result)) return 'damaged'
  return result.repaired ? 'repaired' : 'ok'
}

const COLUMNS: Column<Verified>[] = [
  { title: 'NAME', cell: ({ name }) => name },
  { title: 'CHECKED', cell: ({ checkedBytes }) => showSize(checkedBytes), align: 'right' },
  { title: 'STATE', cell: stateOf, colour: (result) => (isBroken(result) ? 'red' : 'green') },
  { title: 'PIECES', cell: ({ damaged }) => damaged.join(' ') },
  { title: 'SET ASIDE', cell: ({ strays = [] }) => strays.join(' ') },
]

export function addVerify(context: Context): void {
  context
    .command('verify [ref]', 're-hash the store, and repair it from peers', {
      details: 'Fails if damage remains.',
      examples: ['bcastd verify', 'bcastd verify broadcast_3'],
    })
    .action(async (ref?: string) => {
      const cluster = await context.connect()
      const results = await cluster.verify(ref, { signal: context.signal })
      context.output.list(results, COLUMNS, 'this node holds nothing to verify')
      const broken = results.filter(isBroken)
      if (broken.length === 0) return
      const names = broken.map(({ name }) => name).join(', ')
      throw new BcastdError(
        'unreachable',
        `could not repair ${names}: ${broken[0]?.error ?? 'no peer has a good copy'}`,
      )
    })
}
