import { duration, repeated } from '../arguments.ts'
import type { Context } from '../context.ts'

const JOIN_WAIT_MS = 10_000

interface Flags {
  bootstrap?: string[]
  listen?: string[]
  announce?: string[]
  detach?: boolean
  wait?: number
}

export function addStart(context: Context): void {
  context
    .command('start', 'run the daemon', {
      details: 'Without --bootstrap it founds a cluster, and makes a secret if there is none.',
      examples: ['bcastd start --detach', 'bcastd start --detach --bootstrap 10.0.0.1:4770'],
    })
    .option('--bootstrap <address>', 'a member to join through: HOST:PORT or a multiaddr; may be repeated', repeated)
    .option('--listen <address>', 'where to accept members (default: 0.0.0.0:4770); may be repeated', repeated)
    .option('--announce <address>', 'where others should dial this node, if that differs; may be repeated', repeated)
    .option('-d, --detach', 'run in the background, and return once it is ready')
    .option('--wait <duration>', 'with --detach, how long to wait for it to join (default: 10s)', duration)
    .action(async ({ detach, wait = JOIN_WAIT_MS, ...addresses }: Flags) => {
      const given = { ...context.place, ...addresses }
      if (detach) await (await import('../launch/detached.ts')).startDetached(context, given, wait)
      else await (await import('../launch/foreground.ts')).runInForeground(context, given)
    })
}
