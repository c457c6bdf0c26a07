import { hostname } from 'node:os'
import { LRUCache } from 'lru-cache'
import PQueue from 'p-queue'
import { BcastdError } from '../../base/errors.ts'
import type { BroadcastRecord } from '../../catalog/catalog.ts'
import type { Audience } from '../fleet/hook-results.ts'
import { MAX_CELLS } from '../fleet/piece-cells.ts'
import type { Services } from '../services.ts'
import { listed, peersOf, statusOf } from '../views.ts'
import { summariseTags } from './tag-summaries.ts'

const FRESH_MS = 900
const MAX_BROADCASTS = 100
const MAX_NODES = 200
const MAX_WAITING_SURVEYS = 8

type Deps = Pick<Services, 'settings' | 'shutdown' | 'mesh' | 'catalog' | 'store' | 'transfers' | 'rollouts'>

/** What the page shows. However many people look, the cluster sees one survey at a time and two a second at most. */
export class Snapshots {
  readonly #deps: Deps
  readonly #surveys = new PQueue({ concurrency: 1, interval: 1000, intervalCap: 2 })
  readonly #overview = new LRUCache<'overview', object>({ max: 1, ttl: FRESH_MS, memoMethod: () => this.#look() })
  readonly #answers = new LRUCache<string, object, () => Promise<object>>({
    max: 4 * MAX_WAITING_SURVEYS,
    ttl: FRESH_MS,
    fetchMethod: (_question, _stale, { context }) => this.#inTurn(context),
  })

  constructor(deps: Deps) {
    this.#deps = deps
  }

  overview(): object {
    return this.#overview.memo('overview')
  }

  pieceMap(digest: string, audience: Audience): Promise<object> {
    const [broadcast] = this.#deps.catalog.named(digest)
    if (!broadcast) throw new BcastdError('unknown', 'no live broadcast has that digest')
    const context = () => this.#surveyPieces(broadcast, audience)
    return this.#answers.forceFetch(`${digest} ${audience.withOutput}`, { context })
  }

  tags(audience: Audience): Promise<object> {
    return this.#answers.forceFetch(`tags ${audience.withOutput}`, { context: () => this.#surveyTags(audience) })
  }

  #look(): object {
    const deps = this.#deps
    const all = deps.catalog.list()
    const newest = all.slice(-MAX_BROADCASTS).reverse()
    return {
      status: { ...statusOf(deps), privatePaths: undefined, pid: undefined, host: hostname() },
      peers: peersOf(deps),
      broadcastCount: all.length,
      broadcasts: newest.map((broadcast) => listed(deps, broadcast)),
    }
  }

  async #inTurn(survey: () => Promise<object>): Promise<object> {
    if (this.#surveys.size >= MAX_WAITING_SURVEYS) {
      throw new BcastdError('unreachable', 'too many broadcasts are being looked at: try again shortly')
    }
    return this.#surveys.add(survey)
  }

  async #surveyTags(audience: Audience): Promise<object> {
    const { rollouts, catalog, shutdown } = this.#deps
    const fleet = await rollouts.follows({ ...audience, signal: shutdown.signal })
    const listedTags = catalog
      .list()
      .slice(-MAX_BROADCASTS)
      .flatMap((broadcast) => catalog.tagsOf(broadcast))
    return { ...summariseTags(fleet, listedTags, (tag) => catalog.current(tag)), ...audience }
  }

  async #surveyPieces(broadcast: BroadcastRecord, audience: Audience): Promise<object> {
    const { rollouts, shutdown } = this.#deps
    const nodes = await rollouts.survey(broadcast, { ...audience, withCells: true, signal: shutdown.signal })
    const ready = nodes.filter(({ state }) => state === 'ready')
    // Where not all fit, those that need attention are the ones to show.
    const shown = nodes.length > MAX_NODES ? [...nodes.filter(({ state }) => state !== 'ready'), ...ready] : nodes
    return {
      cellCount: Math.min(broadcast.pieces, MAX_CELLS),
      nodeCount: nodes.length,
      readyCount: ready.length,
      nodes: shown.slice(0, MAX_NODES),
    }
  }
}
