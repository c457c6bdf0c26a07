import { VERSION } from '../base/version.ts'
import type { Profile } from './types.ts'

/** Two nodes exchange content only if they have the same number. All else works between any two. */
export const PIECE_PROTOCOL_VERSION = 3
/** The last whose nodes do not say which they speak. */
export const UNSTATED_PIECE_PROTOCOL = 2

export const showPieceProtocol = (number: number): string =>
  number === UNSTATED_PIECE_PROTOCOL ? `${number} or older` : String(number)

/** Why this node can exchange no content with a peer, which is called "it". Undefined if it can. */
export function incompatibility({
  version,
  pieceProtocol,
}: Pick<Profile, 'version' | 'pieceProtocol'>): string | undefined {
  if (pieceProtocol === PIECE_PROTOCOL_VERSION) return undefined
  const theirs = `it runs bcastd ${version} with piece protocol ${showPieceProtocol(pieceProtocol)}`
  const ours = `this node runs ${VERSION} with piece protocol ${PIECE_PROTOCOL_VERSION}`
  return `${theirs}, and ${ours}: upgrade ${pieceProtocol < PIECE_PROTOCOL_VERSION ? 'that' : 'this'} node`
}
