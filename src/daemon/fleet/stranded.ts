import { showPieceProtocol } from '../../mesh/compatibility.ts'
import type { Surveyed } from '../calls.ts'
import type { OwnStanding } from './standing.ts'

export type Standings = Surveyed<OwnStanding | null>

/**
 * While a fleet is being upgraded, a node is stranded if all holders speak another piece protocol. An older node cannot
 * tell that from a stall, so the asker works it out. `everyone` must include the nodes that only hold it.
 */
export function markStranded({ answers, silent }: Standings, everyone: Standings): Standings {
  const holders = [...everyone.answers.values()].filter(
    (node) => node && (node.state === 'ready' || node.heldBytes > 0),
  )
  const spoken = new Set(holders.map((holder) => holder!.pieceProtocol))
  const theirs = [...spoken].map(showPieceProtocol).join(' and ')

  const mark = (node: OwnStanding | null): OwnStanding | null => {
    if (!node || spoken.size === 0 || spoken.has(node.pieceProtocol)) return node
    const own = showPieceProtocol(node.pieceProtocol)
    const error = `it speaks piece protocol ${own}, and every holder ${theirs}: upgrade the older nodes`
    return { ...node, state: node.state === 'fetching' ? 'failed' : node.state, error }
  }
  return { answers: new Map([...answers].map(([peerId, node]) => [peerId, mark(node)])), silent }
}
