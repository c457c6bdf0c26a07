import type { DialFailure } from '../control/dialer.ts'
import { identityFile } from '../identity.ts'
import { DUPLICATE_IDENTITY, SECRETS_DIFFER } from '../transport/handshake.ts'

/** What keeps a node out of its cluster, in words for its operator. */
export interface Obstacle {
  message: string
  /** Waiting will not cure it. */
  lasting: boolean
  duplicate?: boolean
}

const SHOWN = 2

/** The most telling reason why a round of dialling failed, if it did. */
export function explain(
  round: { failures: DialFailure[]; unresolved: string[] },
  node: { id: string; home: string },
): Obstacle | undefined {
  const failedWith = (cause: string) => round.failures.find(({ reason }) => reason.includes(cause))
  if (failedWith(DUPLICATE_IDENTITY)) {
    const cure = `stop this node, delete ${identityFile(node.home)} and start it again`
    const message = `duplicate identity: another running node is also ${node.id}, as when a home is copied; ${cure}`
    return { message, lasting: true, duplicate: true }
  }
  const stranger = failedWith(SECRETS_DIFFER)
  if (stranger) {
    const cure = 'run "bcastd secret" on a member, and start this node with BCASTD_SECRET set to what it prints'
    return { message: `${stranger.message}; ${cure}`, lasting: true }
  }
  const problems = [...round.unresolved, ...round.failures.map(({ message }) => message)].sort()
  if (problems.length === 0) return undefined
  const more = problems.length > SHOWN ? `, and ${problems.length - SHOWN} more` : ''
  const cure = 'still trying; check that a member runs there and that no firewall is in the way'
  return { message: `${problems.slice(0, SHOWN).join('; ')}${more}; ${cure}`, lasting: false }
}
