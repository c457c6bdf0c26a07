import { REF_HELP } from '../arguments.ts'
import type { Context } from '../context.ts'
import { count } from '../terminal/text.ts'

const NOTHING_DROPPED =
  'found no unpinned copy: "bcastd ls" shows the pins, and "bcastd destroy" removes pinned ones too'

export function addUnpersist(context: Context): void {
  context
    .command('unpersist <ref>', "drop this node's copy of a broadcast", {
      details: `The name stays, and it can be fetched again. ${REF_HELP}`,
      examples: ['bcastd unpersist broadcast_3', 'bcastd unpersist broadcast_3 --everywhere'],
    })
    .option('--everywhere', "drop every node's unpinned copy")
    .option('-f, --force', 'even if no node with a pinned copy answers')
    .action(async (ref: string, flags: { everywhere?: boolean; force?: boolean }) => {
      const cluster = await context.connect()
      const result = await cluster.unpersist(ref, { ...flags, signal: context.signal })
      context.output.result(result, () => [`${result.name}: dropped from ${count(result.dropped, 'node')}`])
      if (result.dropped === 0 && !context.output.json) context.output.notice(NOTHING_DROPPED)
    })
}
