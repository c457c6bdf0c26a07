export interface Neighbour {
  id: string
  temporary: boolean
}

/** What the catalog needs of the mesh. */
export interface Network {
  readonly id: string
  /** Ed25519: the seed, then the public key. */
  readonly privateKey: { readonly raw: Uint8Array }
  readonly isFounder: boolean
  readonly waitingFor: string | undefined
  readonly rejoined: Promise<void>
  peers(): Neighbour[]
  peer(id: string): Neighbour | undefined
  drop(peerId: string, reason: string): void
  closest(key: Uint8Array, count: number, signal: AbortSignal): Promise<string[]>
  /** Dials if need be. */
  request(peerId: string, method: string, body: Uint8Array, signal: AbortSignal): Promise<Uint8Array>
  onRequest(method: string, handler: (body: Uint8Array, from: string) => Promise<Uint8Array>): void
  on(event: 'peer', listener: (peer: Neighbour) => void): unknown
}
