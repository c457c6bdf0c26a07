import { RangeSet } from '../base/range-set.ts'
import type { DownloadDeps } from './download.ts'
import type { Ask } from './messages.ts'
import { peerOf, type SourceId } from './source-id.ts'
import { Source } from './source.ts'
import type { SwarmDeps } from './swarm.ts'

const RETRY_MS = 2000
/** A lane that a firewall has forgotten gives no error, only silence. */
const SILENT_LANE_MS = 5000
/** How long a source has to own up to a bad block. */
const CONFESSION_MS = 3000

/** The subscriptions of one download. */
export class Sources implements Iterable<Source> {
  readonly #deps: SwarmDeps & DownloadDeps
  readonly #open = new Map<SourceId, Source>()
  readonly #retryAt = new Map<SourceId, number>()

  constructor(deps: SwarmDeps & DownloadDeps) {
    this.#deps = deps
  }

  [Symbol.iterator](): Iterator<Source> {
    return this.#open.values()
  }

  get size(): number {
    return this.#open.size
  }

  /** The idle holders that add to a predecessor. */
  get helpers(): Source[] {
    return [...this].filter((source) => source.isHelper && source.dependable && !source.has.isEmpty)
  }

  get(id: SourceId): Source | undefined {
    return this.#open.get(id)
  }

  has(source: Source): boolean {
    return this.#open.get(source.id) === source
  }

  isBanned(id: SourceId): boolean {
    return id === this.#deps.self || this.#retryAt.get(id) === Infinity
  }

  /** Whether it is neither a source now nor was one a moment ago. */
  isFresh(id: SourceId, now: number): boolean {
    return !this.#open.has(id) && !this.isBanned(id) && (this.#retryAt.get(id) ?? now) <= now
  }

  /** Sends `first` on the subscription that is open already, if there is one. */
  open(id: SourceId, first: Ask & { type: 'join' | 'subscribe' | 'probe' }, now: number): Source {
    const role = first.type === 'join' ? 'joining' : 'neighbour'
    if (!this.#open.has(id)) {
      this.#open.set(id, new Source(id, { role, foreign: this.#deps.isForeign(peerOf(id)) }, now))
      this.#deps.subscribe(id)
    }
    this.#deps.tell(id, first)
    const source = this.#open.get(id)!
    source.hear(now)
    return source
  }

  /** Closes it with no pause before it may be tried again. */
  drop({ id }: Source): void {
    this.#deps.unsubscribe(id)
    this.#open.delete(id)
  }

  /** One that has sent a bad block stays until it owns up or is expelled. */
  close(source: Source, now: number): void {
    const { id } = source
    if (!this.has(source) || source.suspect) return
    this.#deps.unsubscribe(id)
    this.closed(id, { faulty: false }, now)
  }

  closed(id: SourceId, { faulty }: { faulty?: boolean }, now: number): void {
    this.#open.delete(id)
    this.#retryAt.set(id, faulty ? Infinity : now + RETRY_MS)
  }

  /** Deals with those that are mute, have not owned up, or have nothing more that is needed. */
  check(need: RangeSet, stallTimeoutMs: number, now: number): void {
    const laneMs = Math.min(SILENT_LANE_MS, stallTimeoutMs / 3)
    for (const source of this) {
      const { id, suspect, starvedMs, answered, silentMs, piece } = source
      const owesBlocks = answered ? starvedMs > laneMs && source.asked.firstShared(source.has) : silentMs > laneMs
      if (owesBlocks) this.#deps.leaveSilentLane(peerOf(id), laneMs)
      if (suspect && now - suspect.since > CONFESSION_MS) {
        this.#deps.expel(id)
        this.closed(id, { faulty: true }, now)
      } else if (piece && !piece.firstShared(need)) this.close(source, now)
    }
  }

  tell(source: Source, ask: Ask): void {
    if (this.has(source)) this.#deps.tell(source.id, ask)
  }

  cancel(source: Source, blocks: RangeSet): void {
    if (!source.asked.firstShared(blocks) || !this.has(source)) return
    const cancelled = source.asked.intersect(blocks)
    source.forget(cancelled)
    this.#deps.cancel(source.id, cancelled)
  }

  /** What is left of `blocks` without these sets of each dependable source. */
  without(blocks: RangeSet, setsOf: (source: Source) => RangeSet[]): RangeSet {
    const rest = blocks.clone()
    for (const source of this) if (source.dependable) for (const set of setsOf(source)) rest.deleteAll(set)
    return rest
  }
}

/** The lowest `count` of these blocks. */
export function lowest(blocks: RangeSet, count: number): RangeSet {
  const taken = new RangeSet()
  for (const [start, end] of blocks) {
    if (count <= 0) break
    taken.add(start, Math.min(end, start + count))
    count -= end - start
  }
  return taken
}
