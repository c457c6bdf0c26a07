import { RangeSet } from '../content/range-set.ts'
import { type News, SMALL_NEED } from './messages.ts'
import { Rationer } from './rationer.ts'

export interface ServerDeps {
  held(): RangeSet
  /** Whether its subscribers pass blocks on to each other, so that it need not give each of them everything. */
  rations(): boolean
  send(subscriber: string, news: News): void
  upload(subscriber: string, blocks: RangeSet): void
  random(): number
}

interface Subscriber {
  foreign: boolean
  /** It needs enough to count against the limit. */
  heavy: boolean
}

/** News is gathered for `usual`, or on slow links for as long as `NEWS_BLOCKS` take to arrive. */
const NEWS_MS = { least: 5, usual: 80, most: 300 }
const NEWS_BLOCKS = 5
/** From this zone, and as many again from others. */
const MAX_SUBSCRIBERS = 16
/** The limit for those that have found no one else. */
const MAX_STARVED = 24
const MAX_REFERRALS = 6

/** Whom to serve, and what to tell them. It exists before any block does, so that neighbours can wait here for news. */
export class Server {
  readonly #deps: ServerDeps
  readonly #subscribers = new Map<string, Subscriber>()
  readonly #rationer: Rationer
  #news = new RangeSet()
  #firstNewsAt?: number
  #gainedBlocks = 0
  #fetching = false

  constructor(deps: ServerDeps) {
    this.#deps = deps
    this.#rationer = new Rationer((taker, news) => deps.send(taker, news))
  }

  get subscribers(): string[] {
    return [...this.#subscribers.keys()]
  }

  get wantsTicks(): boolean {
    return this.#rationer.active
  }

  set fetching(fetching: boolean) {
    if (fetching && !this.#fetching) this.#tellAll({ type: 'fetching' })
    this.#fetching = fetching
  }

  subscribe(
    id: string,
    { need, foreign, starved }: { need: RangeSet; foreign: boolean; starved: boolean },
    now: number,
  ): void {
    const heavy = need.size > SMALL_NEED
    const others = [...this.#subscribers]
      .filter(([, subscriber]) => subscriber.heavy && subscriber.foreign === foreign)
      .map(([other]) => other)
    if (heavy && others.length > 0) this.#deps.send(id, { type: 'peers', peers: this.#sample(others) })
    if (heavy && others.length >= (starved ? MAX_STARVED : MAX_SUBSCRIBERS))
      return this.#deps.send(id, { type: 'busy' })
    this.#subscribers.set(id, { foreign, heavy })
    if (this.#fetching) this.#deps.send(id, { type: 'fetching' })
    this.need(id, need, now)
  }

  need(id: string, need: RangeSet, now: number): void {
    const subscriber = this.#subscribers.get(id)
    if (!subscriber) return
    const blocks = this.#deps.held().intersect(need)
    if (this.#fetching || !this.#deps.rations() || blocks.size <= SMALL_NEED) {
      this.#rationer.remove(id, now)
      return this.#deps.send(id, { type: 'have', blocks })
    }
    this.#deps.send(id, { type: 'reserve', blocks: blocks.clone() })
    this.#rationer.add(id, { need: blocks, foreign: subscriber.foreign }, now)
  }

  /** Whatever is held is served when asked for by name. */
  request(id: string, blocks: RangeSet): void {
    const held = blocks.intersect(this.#deps.held())
    this.#rationer.requested(id, held)
    if (!held.isEmpty) this.#deps.upload(id, held)
    if (held.size < blocks.size) this.#deps.send(id, { type: 'lost', blocks: blocks.minus(held) })
  }

  got(id: string, blocks: RangeSet, now: number): void {
    this.#rationer.got(id, blocks, now)
  }

  leave(id: string, now: number): void {
    this.#subscribers.delete(id)
    this.#rationer.remove(id, now)
  }

  /**
   * Returns how long to gather news before the next `announce`. A message per block and neighbour would cost more than
   * the blocks, so the wait grows as a transfer proves to be a long one.
   */
  gained(start: number, end: number, now: number): number {
    this.#news.add(start, end)
    this.#firstNewsAt ??= now
    this.#gainedBlocks += end - start
    const age = now - this.#firstNewsAt
    const settled = Math.max(NEWS_MS.usual, (NEWS_BLOCKS * age) / this.#gainedBlocks)
    return Math.max(NEWS_MS.least, Math.min(NEWS_MS.most, settled, age / 20))
  }

  announce(): void {
    if (this.#news.isEmpty) return
    this.#tellAll({ type: 'have', blocks: this.#news })
    this.#news = new RangeSet()
  }

  lost(blocks: RangeSet, now: number): void {
    this.#news.deleteAll(blocks)
    this.#tellAll({ type: 'lost', blocks })
    this.#rationer.lost(blocks, now)
  }

  tick(now: number): void {
    this.#rationer.tick(now)
  }

  #tellAll(news: News): void {
    for (const id of this.#subscribers.keys()) this.#deps.send(id, news)
  }

  #sample(ids: string[]): string[] {
    const ranked = ids.map((id) => ({ id, rank: this.#deps.random() })).sort((a, b) => a.rank - b.rank)
    return ranked.slice(0, MAX_REFERRALS).map(({ id }) => id)
  }
}
