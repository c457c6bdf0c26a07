import { showPieceProtocol } from '../../mesh/compatibility.ts'
import type { Surveyed } from '../calls.ts'
import type { OwnProgress } from './own-progress.ts'

export type FleetProgress = Surveyed<OwnProgress | null>

/**
 * While a fleet is being upgraded, a node is stranded if all holders speak another piece protocol. An older node cannot
 * tell that from a stall, so the asker works it out. `everyone` must include the nodes that only hold it.
 */
export function markStranded({ answers, silent }: FleetProgress, everyone: FleetProgress): FleetProgress {
  const holders = [...everyone.answers.values()].filter(
    (node) => node && (node.state === 'ready' || node.heldBytes > 0),
  )
  const spoken = new Set(holders.map((holder) => holder!.pieceProtocol))
  const theirs = [...spoken].map(showPieceProtocol).join(' and ')

  const mark = (node: OwnProgress | null): OwnProgress | null => {
    if (!node || spoken.size === 0 || spoken.has(node.pieceProtocol)) return node
    const own = showPieceProtocol(node.pieceProtocol)
    const error = `it speaks piece protocol ${own}, and every holder ${theirs}: upgrade the older nodes`
    return { ...node, state: node.state === 'fetching' ? 'failed' : node.state, error }
  }
  return { answers: new Map([...answers].map(([peerId, node]) => [peerId, mark(node)])), silent }
}
