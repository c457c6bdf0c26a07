export interface Neighbour {
  id: string
  temporary: boolean
}

/** What the catalog needs of the mesh. */
export interface Network {
  readonly id: string
  readonly home: string
  /** Ed25519: the seed, then the public key. */
  readonly privateKey: { readonly raw: Uint8Array }
  readonly isFounder: boolean
  readonly isDuplicate: boolean
  readonly waitingFor: string | undefined
  readonly rejoined: Promise<void>
  peers(): Neighbour[]
  peer(id: string): Neighbour | undefined
  /** Known members that are not heard. One that is `gone` cannot take itself for the cluster. */
  absent(): { id: string; gone: boolean }[]
  drop(peerId: string, reason: string): void
  closest(key: Uint8Array, count: number, signal: AbortSignal): Promise<string[]>
  byDistance(key: Uint8Array, ids: string[]): string[]
  /** Dials if need be. */
  request(peerId: string, method: string, body: Uint8Array, signal: AbortSignal): Promise<Uint8Array>
  onRequest(method: string, handler: (body: Uint8Array, from: string) => Promise<Uint8Array>): void
  on(event: 'peer', listener: (peer: Neighbour) => void): unknown
}
