import { REF_HELP } from '../arguments.ts'
import type { Context } from '../context.ts'
import { showRollout } from '../show-rollout.ts'

export function addRollout(context: Context): void {
  context
    .command('rollout <ref>', 'show how much of a broadcast each node has', {
      details: REF_HELP,
      examples: ['bcastd rollout prod', 'bcastd rollout prod --wait'],
    })
    .option('--wait', 'keep watching until the nodes have finished, and fail if one has failed')
    .action(async (ref: string, { wait }: { wait?: boolean }) => {
      const { output, signal } = context
      const cluster = await context.connect()
      await showRollout(output, (onProgress) => cluster.rollout(ref, { wait, signal, onProgress }))
    })
}
