import { setTimeout as sleep } from 'node:timers/promises'
import { BcastdError } from '../../base/errors.ts'
import { connect } from '../../client/connect.ts'
import type { Context } from '../context.ts'

const POLL_MS = 20
const PATIENCE_SECONDS = 15

export function addStop(context: Context): void {
  context
    .command('stop', 'stop the daemon', {
      details: 'Returns once its home and its port are free.',
      examples: ['bcastd stop && bcastd start --detach'],
    })
    .action(async () => {
      const cluster = await context.connect()
      await cluster.stop({ signal: context.signal })
      await untilStopped(context)
      context.output.result({ stopped: true }, () => [])
    })
}

async function untilStopped(context: Context): Promise<void> {
  const deadline = AbortSignal.timeout(PATIENCE_SECONDS * 1000)
  while (await isListening(context)) {
    if (deadline.aborted)
      throw new BcastdError('failed', `the daemon is still stopping after ${PATIENCE_SECONDS} s: its log may say why`)
    await sleep(POLL_MS, undefined, { signal: context.signal })
  }
}

/** The socket is the last thing that a daemon lets go of. */
const isListening = ({ place }: Context): Promise<boolean> =>
  connect({ home: place.home }).then(
    () => true,
    () => false,
  )
