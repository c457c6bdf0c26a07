import { BcastdError } from '../../../base/errors.ts'
import { HASH_SIZE, MAX_HASHED_PIECES } from '../../../content/limits.ts'
import type { Services } from '../../services.ts'
import { pieceQuery } from '../inputs.ts'
import type { Router } from '../router.ts'

const hashesQuery = pieceQuery.extend({ count: pieceQuery.shape.piece })

type Deps = Pick<Services, 'readers'>

/** With these, a client that reads the store's files can check each block without waiting for the rest of its piece. */
export function hashRoutes(router: Router, { readers }: Deps): void {
  router.anyone('GET', '/v1/broadcasts/:ref/hashes', async (exchange) => {
    const { piece: first = 0, count = 1 } = exchange.query(hashesQuery)
    const broadcast = await exchange.broadcast()
    const { name, pieces } = broadcast
    if (count > MAX_HASHED_PIECES || first + count > pieces) {
      throw new BcastdError('usage', `ask for at most ${MAX_HASHED_PIECES} of the ${pieces} pieces of ${name}`)
    }
    const body = await readers.use(broadcast, exchange, (lease) => {
      const hashesOf = (piece: number) => {
        const [start, end] = lease.layout.blocksOfPiece(piece)
        return lease.hashesOf(piece) ?? Buffer.alloc((end - start) * HASH_SIZE)
      }
      return Buffer.concat(Array.from({ length: count }, (_, index) => hashesOf(first + index)))
    })
    exchange.outgoing.writeHead(200, { 'content-type': 'application/octet-stream', 'content-length': body.length })
    exchange.outgoing.write(body)
  })
}
