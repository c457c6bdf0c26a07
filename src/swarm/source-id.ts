/** A source is a peer, or one piece that a peer holds as part of another broadcast: `PEER/PIECE`. */
export type SourceId = string

export const sourceIdOf = (peer: string, piece?: number): SourceId => (piece === undefined ? peer : `${peer}/${piece}`)

export const peerOf = (source: SourceId): string => (source.includes('/') ? source.split('/')[0]! : source)

export const pieceOf = (source: SourceId): number | undefined =>
  source.includes('/') ? Number(source.split('/')[1]) : undefined
