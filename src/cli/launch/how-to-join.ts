import type { Status } from '../../api/types.ts'
import type { Settings } from '../../settings/settings.ts'

const LOOPBACK = /^\/(ip4\/127\.|ip6\/::1\/)/

/** Only a founder explains: whoever starts any other node has just done it. */
export function howToJoin({ addresses: [address] }: Status, { bootstrap }: Settings): string[] {
  if (bootstrap.length > 0 || address === undefined) return []
  if (LOOPBACK.test(address)) {
    return [
      'Only this machine can reach that address. To add a node here:',
      `  bcastd start --detach --home DIR --bootstrap ${address}`,
    ]
  }
  return [
    'To add another machine, run there:',
    '  export BCASTD_SECRET=<what "bcastd secret" prints here>',
    `  bcastd start --detach --bootstrap ${address}`,
  ]
}
