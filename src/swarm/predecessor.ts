import { RangeSet } from '../base/range-set.ts'
import type { Parts } from './download.ts'
import { Helpers } from './helpers.ts'
import { Lag, MIN_LOST_BLOCKS, type Rates } from './lag.ts'
import { type News, type Position, TICK_MS } from './messages.ts'
import { IN_SOCKETS, type Source } from './source.ts'
import { lowest } from './sources.ts'

/** One that sends nothing for so long is pinged, and then has as long again to answer. */
const PING_MS = 200
/** After so long without a block, a node asks around as well. */
const STARVED_MS = 2000
/** The same, if the trouble is further up a chain that has a holder. The node next to it will mend that. */
const HELD_UP_MS = 10_000
/** So much lost time is no hiccup. */
const LAG_MS = 200
/** A lane takes about so many times as long to open as the answer to a `join` did. */
const LANE_IN_ANSWERS = 3
/** Or so long, if threads must start first. */
const FIRST_BLOCK_MS = 1500
/** Long enough for a successor to hear of it. */
const ASIDE_MS = 100
/** With less than this left, finding faster sources gains nothing. */
const NEARLY_DONE_S = 2
/** Ticks cost a wake-up each, so they grow rarer while all is well, as long as little could be lost between two. */
const STEADY_TICK = { shareOfAge: 0.1, blocks: 32, mostMs: 500 }

/** The node that this one follows in a chain: whether it is alive, and whether it is fast enough. */
export class Predecessor {
  readonly source: Source
  position: Position
  readonly #parts: Parts
  readonly #since: number
  readonly #answerMs: number
  #lag = new Lag()
  #firstBacklog?: number
  #helpers?: Helpers
  /** For how long it had been silent when it was pinged. */
  #pingedAfterMs?: number
  #asideUntil = -Infinity

  constructor(parts: Parts, source: Source, promise: News & { type: 'promise' }, answerMs: number, now: number) {
    this.#parts = parts
    this.source = source
    this.position = promise
    this.#answerMs = answerMs
    this.#since = now
    source.role = 'predecessor'
    source.isHelper = false
    source.urged = new RangeSet()
    source.promised = promise.blocks.clone()
  }

  get hasFailed(): boolean {
    const { sources, meter } = this.#parts
    const unansweredMs = this.source.silentMs - (this.#pingedAfterMs ?? Infinity)
    return !sources.has(this.source) || unansweredMs >= this.#quietMs + this.#answerMs + meter.stallMs - TICK_MS / 2
  }

  get isUseless(): boolean {
    const { sources, demands } = this.#parts
    return !sources.has(this.source) || !this.source.promised.firstShared(demands.need)
  }

  /** The needed blocks that it holds, and that are not on their way from another. */
  get backlog(): RangeSet {
    const { sources, demands } = this.#parts
    const others = (source: Source) => (source === this.source ? [] : [source.asked])
    return sources.without(this.source.has.intersect(demands.need), others)
  }

  /** Whether this node lets anyone overtake, because a holder has told it to. */
  isSteppedAside(now: number): boolean {
    return now < this.#asideUntil
  }

  /** A head that steps aside must not give way to a node that is slower than it. */
  mayBeOvertaken(): boolean {
    const hasDrawnAhead = () => this.backlog.size - (this.#firstBacklog ?? 0) > MIN_LOST_BLOCKS / 2
    return this.position.peers.length > 0 && !(this.position.limit === 0 && hasDrawnAhead())
  }

  /** When the next tick is due. */
  tickMs(now: number): number {
    if (this.#pingedAfterMs !== undefined || this.#helpers?.isSearching) return TICK_MS
    const { shareOfAge, blocks, mostMs } = STEADY_TICK
    return Math.max(TICK_MS, Math.min(mostMs, shareOfAge * (now - this.#since), blocks * this.#parts.meter.blockMs))
  }

  tick(now: number): void {
    const { source, position } = this
    const { sources, demands, options } = this.#parts
    if (source.silentMs < this.#quietMs) this.#pingedAfterMs = undefined
    else if (this.#pingedAfterMs === undefined) {
      this.#pingedAfterMs = source.silentMs
      sources.tell(source, { type: 'ping' })
    }
    const isHeldUp = position.head === undefined && !source.asked.firstShared(source.has)
    if (source.starvedMs > PING_MS && this.#wantsOnlyPart) demands.hurry(demands.need)
    const patienceMs = Math.min(options.stallTimeoutMs / 3, isHeldUp ? HELD_UP_MS : STARVED_MS)
    if (sources.helpers.length === 0) source.late = source.starvedMs > patienceMs
    if (this.#isNearlyDone) return
    if (position.peers.length === 0 && position.head === undefined) this.#seekHelp()
    this.#helpers?.probe(now)
  }

  /** Returns the rates if the news shows that this node lags, and that no helpers would mend that. */
  heard(news: News, now: number): Rates | undefined {
    this.#pingedAfterMs = undefined
    if (news.type === 'promise') this.position = news
    const { sources, meter } = this.#parts
    const mayYield = !this.#isNearlyDone && !meter.isProcessorBound && sources.helpers.length === 0
    if (news.type === 'yield' && mayYield) this.#asideUntil = now + ASIDE_MS
    return news.type === 'have' ? this.#measure(now) : undefined
  }

  /** It still sends all that is on its way, and more for as long as a new lane takes to open. */
  leave(): void {
    const { source } = this
    const { sources, meter } = this.#parts
    const handover = IN_SOCKETS + Math.round((2 * this.#answerMs) / meter.blockMs)
    sources.cancel(
      source,
      source.asked.minus(lowest(source.asked, source.dependable && !this.hasFailed ? handover : 0)),
    )
    sources.tell(source, { type: 'leave' })
    source.role = 'leaving'
    for (const set of [source.promised, source.has]) set.delete(0, Infinity)
    for (const other of sources) other.isHelper = false
  }

  #measure(now: number): Rates | undefined {
    const { demands, meter } = this.#parts
    const sample = { at: now, backlog: this.backlog.size, delivered: demands.delivered }
    this.#firstBacklog ??= sample.backlog
    if (this.#isOpening(sample.backlog, now) || this.#helpers?.isSearching || this.position.peers.length === 0) {
      this.#lag = new Lag()
      return undefined
    }
    const rates = this.#lag.measure(sample, { limitMs: LAG_MS + meter.stallMs, isBusy: meter.isBusy })
    if (!rates || !this.position.helped || this.#helpers) return rates
    this.#seekHelp()
    return undefined
  }

  #isOpening(backlog: number, now: number): boolean {
    const age = now - this.#since
    if (age + TICK_MS < LANE_IN_ANSWERS * this.#answerMs) return true
    return this.source.delivered === 0 && backlog > MIN_LOST_BLOCKS && age < FIRST_BLOCK_MS
  }

  #seekHelp(): void {
    this.#helpers ??= new Helpers(this.#parts, { abroad: this.source.foreign })
  }

  /** On a very slow link, a block or two may be in the way of any message. */
  get #quietMs(): number {
    return Math.max(PING_MS, Math.min(STARVED_MS / 4, 4 * this.#parts.meter.blockMs))
  }

  /** The chain may then be busy for long with blocks that are of no use here. */
  get #wantsOnlyPart(): boolean {
    const { deps, demands } = this.#parts
    return 2 * (demands.need.size + deps.held().size) < this.source.promised.size
  }

  get #isNearlyDone(): boolean {
    const { demands, meter } = this.#parts
    return demands.need.size < NEARLY_DONE_S * meter.blocksPerSecond
  }
}
