import { setTimeout as sleep } from 'node:timers/promises'
import { Scope } from '../base/scope.ts'
import type { Mesh } from '../mesh/mesh.ts'
import type { Volume } from '../store/volume.ts'
import { HashesAnswer, HashesQuery } from './queries.generated.ts'
import { HASHES } from './queries.ts'

const BATCH = 64
const BATCH_MS = 3000
const SLOW_MS = 250
const GUESSES = 3

/**
 * Gets pieces' block hashes ahead of their blocks, so that they can be compared with an earlier version's.
 * It does what it can: a piece that stays unknown is simply fetched.
 */
export class PeerHashes {
  readonly #mesh: Mesh
  readonly #volume: Volume
  readonly #publisher: string
  /** Peers that have yet to answer are not asked again. */
  readonly #mute = new Set<string>()

  constructor({ mesh, volume }: { mesh: Mesh; volume: Volume }, publisher: string) {
    this.#mesh = mesh
    this.#volume = volume
    this.#publisher = publisher
  }

  async learn(pieces: number[], signal: AbortSignal): Promise<void> {
    for (let from = 0; from < pieces.length; from += BATCH) {
      const batch = this.#unknown(pieces.slice(from, from + BATCH))
      if (batch.length > 0) await this.#learnBatch(batch, signal)
      // Nobody has these, and the download must not wait while nobody has the others either.
      if (batch.length > 0 && this.#unknown(batch).length === batch.length) return
    }
  }

  #unknown(pieces: number[]): number[] {
    return [...new Set(pieces)].filter((piece) => !this.#volume.hashesOf(piece))
  }

  /** The next peer is asked as soon as one is slow, and whichever completes the batch ends the wait for the rest. */
  async #learnBatch(batch: number[], signal: AbortSignal): Promise<void> {
    using scope = new Scope([signal], BATCH_MS)
    const asks: Promise<void>[] = []
    const ask = async (peerId: string) => {
      await this.#ask(peerId, this.#unknown(batch), scope.signal)
      if (this.#unknown(batch).length === 0) scope.abort()
    }
    for await (const peerId of this.#informants(scope.signal)) {
      if (scope.signal.aborted) break
      if (this.#mute.has(peerId)) continue
      asks.push(ask(peerId))
      await Promise.race([asks.at(-1), sleep(SLOW_MS, undefined, { ref: false })])
    }
    await Promise.all(asks)
    signal.throwIfAborted()
  }

  /** A neighbour first, so that a whole fleet does not ask the publisher. */
  async *#informants(signal: AbortSignal): AsyncIterable<string> {
    const peers = this.#mesh.peers().map(({ id }) => id)
    const guess = () => peers.splice(Math.floor(Math.random() * peers.length), 1)
    yield* [...guess(), this.#publisher]
    for (let guesses = 1; guesses < GUESSES; guesses++) yield* guess()
    try {
      for await (const { id } of this.#mesh.providers.find(this.#volume.digest, signal)) yield id
    } catch {
      // The time is up, or the batch is complete.
    }
  }

  async #ask(peerId: string, pieces: number[], signal: AbortSignal): Promise<void> {
    this.#mute.add(peerId)
    const query = HashesQuery.encode({ pieceIds: pieces.map((piece) => this.#volume.pieceId(piece)) })
    try {
      const { hashes } = HashesAnswer.decode(await this.#mesh.request(peerId, HASHES, query, signal))
      for (const [index, piece] of pieces.entries()) this.#volume.learnHashes(piece, hashes[index] ?? new Uint8Array())
      this.#mute.delete(peerId)
    } catch {
      // Another peer may know.
    }
  }
}
