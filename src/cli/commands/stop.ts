import { setTimeout as sleep } from 'node:timers/promises'
import { connect } from '../../client/connect.ts'
import type { Context } from '../context.ts'
import { promptly } from '../promptly.ts'

const POLL_MS = 20

export function addStop(context: Context): void {
  context
    .command('stop', 'stop the daemon', {
      details: 'Returns once its home and its port are free.',
      examples: ['bcastd stop && bcastd start --detach'],
    })
    .action(async () => {
      const cluster = await context.connect()
      await cluster.stop({ signal: context.signal })
      await promptly(async () => {
        while (await isListening(context)) await sleep(POLL_MS, undefined, { signal: context.signal })
      })
      context.output.result({ stopped: true }, () => [])
    })
}

/** The socket is the last thing that a daemon lets go of. */
const isListening = ({ place }: Context): Promise<boolean> =>
  connect({ home: place.home }).then(
    () => true,
    () => false,
  )
