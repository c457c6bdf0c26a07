import { RangeSet } from '../base/range-set.ts'

export type FailureReason =
  /** Nothing has arrived for the stall timeout. */
  | 'stalled'
  /** The same, because this node's disk takes nothing. */
  | 'disk'
  /** The only copy that can be reached is damaged. */
  | 'damaged'
  /** No live node holds it. */
  | 'no-holder'

export interface Failure {
  reason: FailureReason
  missing: RangeSet
  /** Why a holder could not be reached. */
  obstacle?: string
}

/** What one reader wants. */
export interface Demand {
  blocks: RangeSet
  /** For this long, having no holder is no failure. */
  waitMs?: number
  /** Called once, unless the demand is released first. */
  settle(failure?: Failure): void
}

interface Progress {
  missing: RangeSet
  patientUntil: number
  /** For how long nothing has arrived, since it was made. */
  quietMs: number
}

/** What a reader that joins a running download may have ahead of the others. */
const URGENT_BLOCKS = 256

/** What the readers of one download want together, and for how long each has waited. */
export class Demands {
  /** Wanted and not held. */
  need = new RangeSet()
  /** The part of `need` for which a reader would otherwise wait behind a larger fetch. */
  urgent = new RangeSet()
  /** How many needed blocks have come. */
  delivered = 0
  readonly #open = new Map<Demand, Progress>()

  get isEmpty(): boolean {
    return this.#open.size === 0
  }

  add(demand: Demand, held: RangeSet, now: number): void {
    const missing = demand.blocks.minus(held)
    if (missing.isEmpty) return demand.settle()
    if (!this.isEmpty && this.need.next() !== missing.next()) this.hurry(missing)
    this.#open.set(demand, { missing, patientUntil: now + (demand.waitMs ?? 0), quietMs: 0 })
    this.need.addAll(missing)
  }

  /** Makes the first of these urgent. */
  hurry(blocks: RangeSet): void {
    this.urgent.addAll(blocks.intersect(RangeSet.of(blocks.next(), blocks.next() + URGENT_BLOCKS)))
  }

  remove(demand: Demand): void {
    this.#open.delete(demand)
    this.#sum()
  }

  gained(blocks: RangeSet): void {
    this.delivered += blocks.intersect(this.need).size
    this.need.deleteAll(blocks)
    this.urgent.deleteAll(blocks)
    for (const [demand, progress] of this.#open) {
      progress.quietMs = 0
      if (!progress.missing.deleteAll(blocks).isEmpty) continue
      this.#open.delete(demand)
      demand.settle()
    }
  }

  /** After blocks were lost. */
  recount(held: RangeSet): void {
    for (const [{ blocks }, progress] of this.#open) progress.missing = blocks.minus(held)
    this.#sum()
  }

  wait(ms: number): void {
    for (const progress of this.#open.values()) progress.quietMs += ms
  }

  /** Fails those that have waited for `quietMs` and are out of patience. Returns whether there were any. */
  fail(failure: Omit<Failure, 'missing'>, quietMs: number, now: number): boolean {
    const failed = [...this.#open].filter(([, each]) => each.quietMs >= quietMs && now >= each.patientUntil)
    for (const [demand, { missing }] of failed) {
      this.remove(demand)
      demand.settle({ ...failure, missing })
    }
    return failed.length > 0
  }

  #sum(): void {
    this.need = new RangeSet()
    for (const { missing } of this.#open.values()) this.need.addAll(missing)
    this.urgent = this.urgent.intersect(this.need)
  }
}
