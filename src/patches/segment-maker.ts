import { KIB } from '../content/limits.ts'
import type { Base } from './base.ts'
import { type Fit, bestFit, type Grid, leadOf } from './fit.ts'
import type { Guesses } from './guesses.ts'
import { Matcher } from './matcher.ts'
import { MAX_EDIT_SIZE, SegmentWriter } from './segment.ts'

/** A segment that takes a smaller share of its bytes from the base is left out: blocks compress as well as it would. */
const MIN_FROM_BASE = 1 / 8
/** Fewer bytes that match nothing are new, and not worth a try as differences. */
const MIN_UNMATCHED = 256
const TRIAL_SIZE = 2 * KIB
/** A search by signs covers this many strides, and tries this many hits. The longest wait is this many searches. */
const SIGN_STRIDES = 2
const MAX_HITS = 8
const MAX_WAIT = 16

/** Makes one segment after another. What has no match may still be numbers that have all changed a little. */
export class SegmentMaker {
  readonly #base: Base
  readonly #guesses: Guesses
  readonly #matcher: Matcher
  readonly #writer = new SegmentWriter()
  /** The last that were of use. */
  #grid?: Grid
  #shift?: number
  #target: Buffer = Buffer.alloc(0)
  #address = 0
  #bytesFromBase = 0
  #signMisses = 0
  #nextSignSearch = 0

  constructor(base: Base, guesses: Guesses) {
    this.#base = base
    this.#guesses = guesses
    this.#matcher = new Matcher(base, guesses)
  }

  /** For `size` bytes that are known to be in the base. */
  copy(size: number, shift: number): Uint8Array | undefined {
    this.#writer.reset()
    this.#writer.append(size, shift)
    return this.#writer.finish(Buffer.alloc(0))
  }

  /** `target` lies at `address`. Returns nothing if the base does not help. */
  make(target: Buffer, address: number): Uint8Array | undefined {
    this.#target = target
    this.#address = address
    this.#bytesFromBase = 0
    this.#writer.reset()
    let at = 0
    for (const { start, end, shift } of this.#matcher.match(target, address)) {
      this.#writeUnmatched(at, start, shift)
      this.#writeMatch(start, end, shift)
      at = end
    }
    this.#writeUnmatched(at, target.length)
    return this.#bytesFromBase >= MIN_FROM_BASE * target.length ? this.#writer.finish(target) : undefined
  }

  #writeMatch(start: number, end: number, shift: number): void {
    for (let at = start; at < end;) {
      const reached = this.#writeFromBase(at, Math.min(end, at + MAX_EDIT_SIZE), shift)
      if (reached === undefined) return this.#writeUnmatched(at, end, shift)
      at = reached
    }
  }

  #writeUnmatched(start: number, end: number, nextShift?: number): void {
    for (let at = start; at < end;) {
      const guess = this.#guesses.at(this.#address + at)
      const stop = Math.min(end, guess.end - this.#address, at + MAX_EDIT_SIZE)
      let reached: number | undefined
      if (stop - at >= MIN_UNMATCHED) {
        for (const shift of new Set([guess.shift, this.#shift, nextShift]))
          reached ??= this.#writeFromBase(at, stop, shift)
        if (stop - at >= TRIAL_SIZE) reached ??= this.#writeFromBase(at, stop, this.#shiftBySigns(at, end))
      }
      at = reached ?? this.#writeLiteral(at, stop)
    }
  }

  #writeLiteral(start: number, end: number): number {
    this.#writer.append(end - start)
    return end
  }

  /** Returns where it stopped, which is before an element that `end` cuts, or nothing if the base does not help. */
  #writeFromBase(start: number, end: number, shift?: number): number | undefined {
    if (shift === undefined) return undefined
    const ours = this.#target.subarray(start, end)
    const theirs = this.#base.at(this.#address + start + shift, ours.length)
    let { length } = ours
    if (!ours.equals(theirs)) {
      const found = bestFit(ours, theirs, this.#address + start, this.#grid)
      if (!found) return undefined
      this.#grid = found.grid
      length = this.#writeEdits(start, ours, theirs, found)
    }
    this.#writer.append(length, shift)
    this.#bytesFromBase += length
    this.#shift = shift
    return start + length
  }

  /** Bytes before the first element are edited one by one. Those after the last are left for the next call. */
  #writeEdits(start: number, ours: Buffer, theirs: Buffer, { grid, coding }: Fit): number {
    const lead = leadOf(grid, this.#address + start)
    const end = ours.length - ((ours.length - lead) % grid.width)
    if (lead > 0) this.#writer.edit(start, ours.subarray(0, lead), theirs, { width: 1, dense: false })
    this.#writer.edit(start + lead, ours.subarray(lead, end), theirs.subarray(lead), coding)
    return end
  }

  /** Each miss lengthens the wait for the next search, so that new content costs little. */
  #shiftBySigns(start: number, end: number): number | undefined {
    if (this.#address + start < this.#nextSignSearch) return undefined
    const anchors = this.#base.signAnchors
    const reach = SIGN_STRIDES * anchors.stride
    for (const { at, address } of anchors.search(this.#target, start, Math.min(end, start + reach), MAX_HITS)) {
      const ours = this.#target.subarray(at, at + TRIAL_SIZE)
      if (bestFit(ours, this.#base.at(address, ours.length), this.#address + at)) {
        this.#signMisses = 0
        return (this.#shift = address - this.#address - at)
      }
    }
    this.#nextSignSearch = this.#address + start + Math.min(end - start, reach) * Math.min(++this.#signMisses, MAX_WAIT)
    return undefined
  }
}
