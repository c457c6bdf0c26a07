/** Enough to dial a node. */
export interface Contact {
  id: string
  addresses: string[]
}

/** What a node says of itself when it connects. */
export interface Profile extends Contact {
  version: string
  pieceProtocol: number
  zone?: string
  labels: Record<string, string>
  host: string
  /** It only dials out, and is never a keeper or a replica. */
  temporary: boolean
  lanePort?: number
}

/** A connected node. */
export interface Peer extends Profile {
  /** The IP address that the connection goes to. */
  remoteHost: string
}

/** Answers a request or a survey. A `BcastdError` that it throws at a request reaches the caller with its code. */
export type Handler = (body: Uint8Array, from: string) => Uint8Array | Promise<Uint8Array>
