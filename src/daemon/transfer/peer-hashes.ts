import { Scope } from '../../content/scope.ts'
import type { Mesh } from '../../mesh/mesh.ts'
import type { Volume } from '../../store/volume.ts'
import { HashesAnswer, HashesQuery } from './queries.generated.ts'
import { HASHES } from './queries.ts'

const BATCH = 64
const ANSWER_MS = 2000
const GUESSES = 3

/**
 * Gets pieces' block hashes ahead of their blocks, so that they can be compared with an earlier version's.
 * It does what it can: a piece that stays unknown is simply fetched.
 */
export class PeerHashes {
  readonly #mesh: Mesh
  readonly #volume: Volume
  readonly #publisher: string
  /** Peers that failed to answer are not waited for twice. */
  readonly #mute = new Set<string>()

  constructor({ mesh, volume }: { mesh: Mesh; volume: Volume }, publisher: string) {
    this.#mesh = mesh
    this.#volume = volume
    this.#publisher = publisher
  }

  async learn(pieces: number[], signal: AbortSignal): Promise<void> {
    const unknown = (some: number[]) => [...new Set(some)].filter((piece) => !this.#volume.hashesOf(piece))
    for (let from = 0; from < pieces.length; from += BATCH) {
      for await (const peerId of this.#informants(signal)) {
        const batch = unknown(pieces.slice(from, from + BATCH))
        if (batch.length > 0) await this.#ask(peerId, batch, signal)
        if (unknown(batch).length === 0) break
      }
    }
  }

  /** A neighbour first, so that a whole fleet does not ask the publisher. */
  async *#informants(signal: AbortSignal): AsyncIterable<string> {
    const peers = this.#mesh.peers().map(({ id }) => id)
    const guess = () => peers.splice(Math.floor(Math.random() * peers.length), 1)
    yield* [...guess(), this.#publisher]
    for (let guesses = 1; guesses < GUESSES; guesses++) yield* guess()
    using scope = new Scope([signal], ANSWER_MS)
    try {
      for await (const { id } of this.#mesh.providers.find(this.#volume.digest, scope.signal)) yield id
    } catch {
      signal.throwIfAborted()
    }
  }

  async #ask(peerId: string, pieces: number[], signal: AbortSignal): Promise<void> {
    if (this.#mute.has(peerId)) return
    using scope = new Scope([signal], ANSWER_MS)
    try {
      const query = HashesQuery.encode({ pieceIds: pieces.map((piece) => this.#volume.pieceId(piece)) })
      const { hashes } = HashesAnswer.decode(await this.#mesh.request(peerId, HASHES, query, scope.signal))
      for (const [index, piece] of pieces.entries()) this.#volume.learnHashes(piece, hashes[index] ?? new Uint8Array())
    } catch {
      signal.throwIfAborted()
      this.#mute.add(peerId)
    }
  }
}
