import { REF_HELP } from '../arguments.ts'
import type { Context } from '../context.ts'

export function addDestroy(context: Context): void {
  context
    .command('destroy <ref>', 'remove a broadcast from every node, for good', {
      details: `Nodes that are down drop it when they return. ${REF_HELP}`,
      examples: ['bcastd destroy broadcast_3'],
    })
    .option('-f, --force', 'even if a tag points at it')
    .action(async (ref: string, { force }: { force?: boolean }) => {
      const cluster = await context.connect()
      const destroyed = await cluster.destroy(ref, { force, signal: context.signal })
      context.output.result(destroyed, () => [`${destroyed.name}: destroyed`])
    })
}
