import { label, REF_HELP, share } from '../arguments.ts'
import type { Context } from '../context.ts'
import { showRollout } from '../show-rollout.ts'

export function addPush(context: Context): void {
  context
    .command('push <ref>', 'have every node fetch a broadcast now', {
      details: `Waits, and fails naming the nodes that did not finish or whose hooks failed. ${REF_HELP}`,
      examples: ['bcastd push broadcast_3', 'bcastd push prod --to role=gpu --to zone=eu-1 --min-ready 95%'],
    })
    .option('--to <key=value>', 'only nodes with this label; may be repeated', label)
    .option('--min-ready <share>', 'succeed if this share of the nodes finish (default: 100%)', share)
    .action(async (ref: string, flags: { to?: Record<string, string>; minReady?: number }) => {
      const { output, signal } = context
      const cluster = await context.connect()
      await showRollout(output, (onProgress) => cluster.push(ref, { ...flags, signal, onProgress }))
    })
}
