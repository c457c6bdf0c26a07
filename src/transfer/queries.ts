import { MIB } from '../content/limits.ts'
import type { Mesh } from '../mesh/mesh.ts'
import type { Copy } from '../store/copy.ts'
import type { Store } from '../store/store.ts'
import { HashesAnswer, HashesQuery, HoldingsAnswer, HoldingsQuery } from './queries.generated.ts'

export const HOLDINGS = 'holdings'
export const HASHES = 'hashes'
export const MAX_QUERY_PIECES = 256
/** A survey carries every node's answer, so each stays small. */
const MAX_ANSWER_EDGES = 512
const MAX_HASHES_BYTES = 2 * MIB

/** Answers other nodes' questions about what this one holds. */
export function answerQueries(mesh: Mesh, store: Store, restoreManifest: (copy: Copy) => void): void {
  const limits = { pieceIds: MAX_QUERY_PIECES }
  const holdings = (body: Uint8Array) => {
    const { digest, manifest, pieceIds } = HoldingsQuery.decode(body, { limits })
    const copy = store.copies.get(digest)
    // Its files may have come back since they were missed. The asker will ask again.
    if (!copy?.complete) store.look(digest).catch(() => {})
    // Content cannot be served without its manifest, which the asker has.
    if (!manifest && copy?.size !== undefined && !store.holds(digest)) restoreManifest(copy)
    const edges = (manifest ? copy?.manifestHoldings : copy?.holdings)?.held.edges ?? []
    // Claiming the gaps too costs the asker no more than a subscription.
    const blocks = edges.length > MAX_ANSWER_EDGES ? [edges[0]!, edges.at(-1)!] : edges
    return HoldingsAnswer.encode({ blocks, pieceIds: pieceIds.filter((id) => store.holds(id)) })
  }
  mesh.onRequest(HOLDINGS, holdings)
  mesh.onSurvey(HOLDINGS, holdings)

  mesh.onRequest(HASHES, (body) => {
    let room = MAX_HASHES_BYTES
    const hashes = HashesQuery.decode(body, { limits }).pieceIds.map((id) => {
      const known = room > 0 ? store.index.piece(id)?.hashes : undefined
      room -= known?.length ?? 0
      return known ?? new Uint8Array()
    })
    return HashesAnswer.encode({ hashes })
  })
}
