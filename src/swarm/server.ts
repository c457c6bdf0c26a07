import { RangeSet } from '../base/range-set.ts'
import { shuffled } from '../base/shuffled.ts'
import { Herald } from './herald.ts'
import { type News, SMALL_NEED } from './messages.ts'
import { Rationer } from './rationer.ts'

export interface ServerDeps {
  held(): RangeSet
  /** Whether its subscribers pass blocks on to each other, so that it need not give each of them everything. */
  rations(): boolean
  send(subscriber: string, news: News): void
  upload(subscriber: string, blocks: RangeSet): void
  random: () => number
}

interface Subscriber {
  foreign: boolean
  /** It needs enough to count against the limit. */
  heavy: boolean
}

/** From this zone, and as many again from others. */
const MAX_SUBSCRIBERS = 16
/** The limit for those that have found no one else. */
const MAX_STARVED = 24
const MAX_REFERRALS = 6

/** Whom to serve, and what to tell them. It exists before any block does, so that neighbours can wait here for news. */
export class Server {
  readonly herald: Herald
  readonly #deps: ServerDeps
  readonly #subscribers = new Map<string, Subscriber>()
  readonly #rationer: Rationer
  #fetching = false

  constructor(deps: ServerDeps) {
    this.#deps = deps
    this.herald = new Herald((subscriber, blocks) => deps.send(subscriber, { type: 'have', blocks }))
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
    if (!fetching) this.herald.tellEveryone()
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
    if (heavy && others.length > 0)
      this.#deps.send(id, { type: 'peers', peers: shuffled(others, this.#deps.random).slice(0, MAX_REFERRALS) })
    if (heavy && others.length >= (starved ? MAX_STARVED : MAX_SUBSCRIBERS))
      return this.#deps.send(id, { type: 'busy' })
    this.#subscribers.set(id, { foreign, heavy })
    this.herald.add(id)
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
    this.herald.remove(id)
    this.#rationer.remove(id, now)
  }

  lost(blocks: RangeSet, now: number): void {
    this.herald.lost(blocks)
    this.#tellAll({ type: 'lost', blocks })
    this.#rationer.lost(blocks, now)
  }

  tick(now: number): void {
    this.#rationer.tick(now)
  }

  #tellAll(news: News): void {
    for (const id of this.#subscribers.keys()) this.#deps.send(id, news)
  }
}
